import { h, part } from '../dom.js';

/** Calls `open` with the files that are chosen by the Open button or dropped on the page. */
export function onReportFile(open: (file: File, all: File[]) => void): void {
  const input = h('input', {
    type: 'file',
    id: 'report-file',
    accept: '.json,application/json',
    hidden: true,
  });
  input.onchange = () => {
    const file = input.files?.[0];
    // Otherwise choosing the same file again would not count as a change.
    input.value = '';
    if (file) open(file, [file]);
  };
  part('#open').after(input);
  part('#open').onclick = () => input.click();

  const isOurs = (event: DragEvent) => {
    const { dataTransfer } = event;
    const [target] = event.composedPath();
    if (!dataTransfer?.types.includes('Files')) return false;
    // A view's own file input keeps what is dropped on it, and its editor keeps all but reports.
    if (target instanceof HTMLInputElement) return target.type !== 'file';
    const inEditor = target instanceof HTMLElement && target.isContentEditable;
    return !inEditor || [...dataTransfer.items].some(({ type }) => type === 'application/json');
  };
  const highlight = (on: boolean) => document.body.classList.toggle('dropping', on);
  addEventListener('dragover', (event) => {
    if (highlight(isOurs(event))) event.preventDefault();
  });
  addEventListener('dragleave', () => highlight(false));
  const drop = (event: DragEvent) => {
    highlight(false);
    if (!isOurs(event)) return;
    event.preventDefault();
    event.stopPropagation();
    const all = [...(event.dataTransfer?.files ?? [])];
    if (all[0]) open(all[0], all);
  };
  // Ahead of the editor, which would put the report's text into the shader.
  addEventListener('drop', drop, { capture: true });
}
