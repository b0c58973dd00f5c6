// The user's kernels, and which one this tab has open.
//
// Each kernel has a storage key of its own, so tabs that work on different kernels never write to the same place.
// Tabs that have the same kernel open follow each other's edits.

import { specIn, type KernelText } from './kernel-text.js';
import { isObject } from './paths.js';
import { forget, recall, remember, storedKeys } from '../../storage.js';

/** What drafting must remember between edits. It is stored too, so that a reload in mid-edit loses nothing. */
export interface DraftMemory {
  /** The shader that the spec was last in line with. It is absent while that is the current one. */
  draftedFor?: string;
  /** The shader that was typed or pasted over, until it is known whether the new text is the same kernel. */
  overwritten?: string;
  /** Bindings that left the shader. One may only be commented out, and its sizes must come back when it does. */
  hiddenBindings?: Record<string, unknown>;
  /** The chosen entry point, if it left the shader in the same way. */
  hiddenEntry?: string;
}

export interface WorkbenchKernel extends KernelText {
  /** The name to list it by while its spec gives none. */
  fallbackName?: string;
  memory?: DraftMemory;
}

export interface ListedKernel {
  id: string;
  /** Unique in the list. */
  name: string;
}

/** `copied` means that another tab had changed the kernel, so this tab's version was kept beside that one. */
export type SaveOutcome = 'kept' | 'copied' | 'failed';

const PREFIX = 'ridgepoint/kernels/';
/** Where version 0.1.0 kept its one kernel. */
const SINGLE_KERNEL_KEY = 'ridgepoint/workbench';
/** In the tab's own storage, so that each tab comes back to its own kernel. */
const OPEN_KEY = 'ridgepoint/open-kernel';

type StoredKernel = WorkbenchKernel & { changedAt: number };

function asKernel(stored: unknown): StoredKernel | undefined {
  if (!isObject(stored) || typeof stored.source !== 'string' || typeof stored.spec !== 'string')
    return undefined;
  return { changedAt: 0, ...stored, source: stored.source, spec: stored.spec };
}

const sameText = (a: KernelText, b: KernelText) => a.source === b.source && a.spec === b.spec;

let lastIdTime = 0;

/** Ids sort in the order in which they were made. */
function newId(): string {
  lastIdTime = Math.max(Date.now(), lastIdTime + 1);
  return `${lastIdTime}-${Math.random().toString(36).slice(2)}`;
}

export function nameOf({ spec, fallbackName }: WorkbenchKernel): string {
  const name: unknown = specIn(spec)?.name;
  return (typeof name === 'string' && name.trim()) || fallbackName || 'untitled';
}

export class Library {
  /** The kernel on the workbench. */
  kernel: WorkbenchKernel;
  /** Undefined while that is an example or a link's kernel which has only been looked at. */
  id: string | undefined;
  /** The kernel as this tab last read it from the store or wrote it there. */
  #lastStored: KernelText | undefined;
  /** Kernels that the browser refused to store. They last until the page is left. */
  readonly #unstored = new Map<string, StoredKernel>();

  /** `first` is shown to a user who has no kernel yet. */
  constructor(first: KernelText) {
    this.kernel = first;
    const migrated = this.#migrate();
    const id = [recall(OPEN_KEY, 'sessionStorage'), migrated, this.latestId()].find(
      (each): each is string => typeof each === 'string' && this.#read(each) !== undefined,
    );
    if (id) this.open(id);
  }

  list(): ListedKernel[] {
    const taken = new Set<string>();
    return this.#all().map(([id, kernel]) => {
      const own = nameOf(kernel);
      let name = own;
      for (let count = 2; taken.has(name); count++) name = `${own} (${count})`;
      taken.add(name);
      return { id, name };
    });
  }

  /** The id of the kernel that was changed last. */
  latestId(): string | undefined {
    return this.#all()
      .sort(([, a], [, b]) => a.changedAt - b.changedAt)
      .at(-1)?.[0];
  }

  /** Returns false if that kernel no longer exists. */
  open(id: string): boolean {
    const kernel = this.#read(id);
    if (!kernel) return false;
    [this.kernel, this.#lastStored] = [kernel, kernel];
    this.#setId(id);
    return true;
  }

  /** Puts a kernel on the workbench without storing it. If the list already has the very same one, that is opened. */
  preview(kernel: WorkbenchKernel): void {
    const [id] = this.#all().find(([, each]) => sameText(each, kernel)) ?? [];
    if (id) this.open(id);
    else [this.kernel, this.id] = [kernel, undefined];
  }

  /** Stores `kernel` as a new one in the list, and opens it. */
  add(kernel: WorkbenchKernel): SaveOutcome {
    this.id = undefined;
    return this.save(kernel);
  }

  /** Stores `kernel` in place of the one on the workbench. */
  save(kernel: WorkbenchKernel): SaveOutcome {
    // A tab that was frozen in the background may not have heard of another tab's edit.
    const stored = this.id === undefined ? undefined : this.#read(this.id);
    const conflict =
      stored && this.#lastStored && !sameText(stored, this.#lastStored) && !sameText(stored, kernel);
    const id = this.id === undefined || conflict ? newId() : this.id;
    [this.kernel, this.#lastStored] = [kernel, kernel];
    this.#setId(id);
    if (!this.#write(id, kernel)) return 'failed';
    return conflict ? 'copied' : 'kept';
  }

  /** Gives the kernel on the workbench a `fallbackName` if it has none. */
  nameIfUnnamed(name: unknown): void {
    if (this.kernel.fallbackName !== undefined || typeof name !== 'string') return;
    // In place, since this is no edit, and a draft that is under way must still apply to it.
    this.kernel.fallbackName = name;
    if (this.id !== undefined) this.save(this.kernel);
  }

  /** Takes the kernel on the workbench out of the list. */
  remove(): void {
    if (this.id === undefined) return;
    forget(PREFIX + this.id);
    this.#unstored.delete(this.id);
    this.id = undefined;
  }

  /** Calls `changed` when another tab changes the list, with what that did to the kernel on the workbench. */
  followOtherTabs(changed: (open: 'untouched' | 'edited' | 'deleted') => void): void {
    addEventListener('storage', ({ key }) => {
      // A null key means that the whole store was cleared.
      if (key !== null && !key.startsWith(PREFIX)) return;
      const [id, before] = [this.id, this.kernel];
      if (id === undefined) return changed('untouched');
      if (this.open(id)) return changed(sameText(before, this.kernel) ? 'untouched' : 'edited');
      this.id = undefined;
      changed('deleted');
    });
  }

  /** Moves version 0.1.0's kernel into the list, and gives its id. Its old key goes only once the new one is written. */
  #migrate(): string | undefined {
    const kernel = asKernel(recall(SINGLE_KERNEL_KEY));
    if (!kernel) return undefined;
    const [id = newId()] = this.#all().find(([, each]) => sameText(each, kernel)) ?? [];
    if (this.#write(id, kernel)) forget(SINGLE_KERNEL_KEY);
    return id;
  }

  #setId(id: string): void {
    this.id = id;
    remember(OPEN_KEY, id, 'sessionStorage');
  }

  #read(id: string): StoredKernel | undefined {
    return this.#unstored.get(id) ?? asKernel(recall(PREFIX + id));
  }

  #write(id: string, kernel: WorkbenchKernel): boolean {
    const stored = { ...kernel, changedAt: Date.now() };
    const written = remember(PREFIX + id, stored);
    if (written) this.#unstored.delete(id);
    else this.#unstored.set(id, stored);
    return written;
  }

  #all(): [string, StoredKernel][] {
    const stored = storedKeys().flatMap((key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : []));
    return [...new Set([...stored, ...this.#unstored.keys()])].sort().flatMap((id) => {
      const kernel = this.#read(id);
      return kernel ? [[id, kernel]] : [];
    });
  }
}
