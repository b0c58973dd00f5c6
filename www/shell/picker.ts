import { h, part } from '../dom.js';

/** Calls `open` with each file that is chosen by the Open button or dropped on the page. */
export function onReportFile(open: (file: File) => void): void {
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
    if (file) open(file);
  };
  part('#open').after(input);
  part('#open').onclick = () => input.click();

  // A view's own file input keeps what is dropped on it.
  const isOurs = ({ dataTransfer, target }: DragEvent) =>
    Boolean(dataTransfer?.types.includes('Files')) &&
    !(target instanceof HTMLInputElement && target.type === 'file');
  const highlight = (on: boolean) => document.body.classList.toggle('dropping', on);
  addEventListener('dragover', (event) => {
    if (highlight(isOurs(event))) event.preventDefault();
  });
  addEventListener('dragleave', () => highlight(false));
  addEventListener('drop', (event) => {
    highlight(false);
    if (!isOurs(event)) return;
    event.preventDefault();
    const file = event.dataTransfer?.files[0];
    if (file) open(file);
  });
}
