// Wraps the methods on WebGPU's prototypes. No failure in the recorder reaches the app.

type Method = (this: unknown, ...args: unknown[]) => unknown;
type Names<T> = { [K in keyof T]-?: T[K] extends (...args: never[]) => unknown ? K : never }[keyof T] &
  string;
type Arguments<F> = F extends (...args: infer A) => unknown ? A : never;
type Result<F> = F extends (...args: never[]) => infer R ? R : never;

export interface Observer<T, F, Note> {
  /** Runs before the browser's method, and may change `args`. What it returns is passed to `after`. */
  before?(self: T, args: Arguments<F>): Note;
  /**
   * Runs after the browser's method, unless that throws. If it returns a value, the app gets that as the
   * result.
   */
  after?(self: T, args: Arguments<F>, result: Result<F>, note: Note): Result<F> | void;
  /** Returns the object that takes the call in place of `self`. */
  target?(self: T): T;
}

/** WebGPU's flags, which TypeScript's own declarations lack. */
export const USAGE = {
  mapRead: 0x1,
  mapWrite: 0x2,
  copySource: 0x4,
  copyTarget: 0x8,
  uniform: 0x40,
  storage: 0x80,
  indirect: 0x100,
  queryResolve: 0x200,
} as const;
export const MAP_READ = 0x1;

/**
 * Copies a descriptor with some members changed. The app's own may be frozen, reused, or inherit its members.
 */
export function amended<T extends object | undefined>(
  descriptor: T,
  changes: Partial<T & object>,
): T & object {
  const copy = { ...descriptor, ...changes } as T & object;
  // Making an object a prototype is slow, so it is done only where something may be inherited.
  const plain = !descriptor || Object.getPrototypeOf(descriptor) === Object.prototype;
  return plain ? copy : (Object.setPrototypeOf(copy, descriptor) as T & object);
}

export class Hooks {
  /** The number of calls that reached the browser, but that the recorder failed to follow. */
  missed = 0;
  #quiet = false;
  #removed = false;
  readonly #undo: (() => void)[] = [];

  /** Runs our own WebGPU calls, which are not the app's and are not recorded. */
  quietly<T>(work: () => T): T {
    const was = this.#quiet;
    this.#quiet = true;
    try {
      return work();
    } finally {
      this.#quiet = was;
    }
  }

  /**
   * Works like `quietly`, but counts a failure and does not throw it. Does nothing once the hooks are
   * removed.
   */
  attempt<T>(work: () => T): T | undefined {
    try {
      return this.#removed ? undefined : this.quietly(work);
    } catch {
      this.missed++;
      return undefined;
    }
  }

  /** A type or a method that this browser lacks is skipped. */
  replace<T>(type: { prototype: T } | undefined, name: Names<T>, make: (original: Method) => Method): void {
    const methods = (type?.prototype ?? {}) as Record<string, Method | undefined>;
    const original = methods[name];
    if (!original) return;
    const ours = (methods[name] = make(original));
    // If another tool has since wrapped our method, ours stays in place under it and only passes calls on.
    this.#undo.push(() => methods[name] === ours && (methods[name] = original));
  }

  watch<T, K extends Names<T>, Note>(
    type: { prototype: T } | undefined,
    name: K,
    observer: Observer<T, T[K], Note>,
  ): void {
    const { before, after, target } = observer;
    const call = (original: Method, self: T, args: unknown[]) => {
      const given = args as Arguments<T[K]>;
      const [watching, missed] = [!this.#quiet, this.missed];
      const note = watching && before && this.attempt(() => before(self, given));
      // A call whose arguments we could not read counts as missed only if the browser accepts it.
      const failed = this.missed - missed;
      this.missed = missed;
      const result = original.apply(target ? target(self) : self, args) as Result<T[K]>;
      this.missed += failed;
      if (!watching || !after || failed) return result;
      return this.attempt(() => after(self, given, result, note as Note)) ?? result;
    };
    this.replace(
      type,
      name,
      (original) =>
        function (...args) {
          return call(original, this as T, args);
        },
    );
  }

  /** Calls `after` whenever the app changes the label of an object of this type. */
  watchLabel<T extends GPUObjectBase>(type: { prototype: T } | undefined, after: (self: T) => void): void {
    const current = () => Object.getOwnPropertyDescriptor(type?.prototype ?? {}, 'label');
    const original = current();
    if (!type || !original?.set) return;
    const attempt = (self: T) => this.attempt(() => after(self));
    function set(this: T, label: string): void {
      original?.set?.call(this, label);
      attempt(this);
    }
    Object.defineProperty(type.prototype, 'label', { ...original, set });
    this.#undo.push(() => current()?.set === set && Object.defineProperty(type.prototype, 'label', original));
  }

  remove(): void {
    this.#removed = true;
    this.#undo.reverse().forEach((undo) => undo());
  }
}
