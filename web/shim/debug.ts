// The editor's gutter, and the debugger's keys. Rust owns the breakpoints, and Monaco moves them with edits.
import type { Editor } from "./editor.ts";
import { monaco } from "./monaco.ts";

export type OnToggle = (path: string, line: number) => void;
export type OnMove = (path: string, lines: Uint32Array) => void;
/** Says whether it has used the keys. Given none, it shows the marks again. */
export type OnKeys = (keys: string) => boolean;

interface Mark {
  file: string;
  line: number;
  kind: "breakpoint" | "unplaced" | "halted" | "stalled";
  note: string;
}

/** The marks in one file. */
interface Marked {
  model: monaco.editor.ITextModel;
  breakpoints: string[];
  others: string[];
  listener: monaco.IDisposable;
}

const KEYS = ["F5", "F10", "F11", "Shift+F11"];

const isBreakpoint = ({ kind }: Mark): boolean => kind === "breakpoint" || kind === "unplaced";

/** It lies on the first character of its line, and so moves down with that when the line is split before it. */
function decoration(
  model: monaco.editor.ITextModel,
  mark: Mark,
): monaco.editor.IModelDeltaDecoration {
  const { line, kind, note } = mark;
  const hover = note ? { value: note } : null;
  const options: monaco.editor.IModelDecorationOptions = isBreakpoint(mark)
    ? {
        glyphMarginClassName: `breakpoint is-${kind === "unplaced" ? "unplaced" : "placed"}`,
        glyphMarginHoverMessage: hover,
      }
    : { isWholeLine: true, className: `${kind}-line`, hoverMessage: hover };
  options.stickiness = monaco.editor.TrackedRangeStickiness.NeverGrowsWhenTypingAtEdges;
  const row = Math.min(line, model.getLineCount());
  const column = model.getLineFirstNonWhitespaceColumn(row) || 1;
  return { range: new monaco.Range(row, column, row, column + 1), options };
}

export class Gutter {
  readonly #editor: Editor;
  readonly #onToggle: OnToggle;
  readonly #onMove: OnMove;
  readonly #onKeys: OnKeys;
  readonly #listeners: monaco.IDisposable[];
  readonly #marked: Marked[] = [];

  constructor(editor: Editor, onToggle: OnToggle, onMove: OnMove, onKeys: OnKeys) {
    [this.#editor, this.#onToggle, this.#onMove, this.#onKeys] = [editor, onToggle, onMove, onKeys];
    editor.code.updateOptions({ glyphMargin: true });
    this.#listeners = [
      editor.code.onMouseDown(({ event, target }) => {
        const isInGutter = target.type === monaco.editor.MouseTargetType.GUTTER_GLYPH_MARGIN;
        if (isInGutter && event.leftButton && !target.detail.isAfterLines) {
          this.#toggle(target.position.lineNumber);
        }
      }),
      editor.code.onDidChangeModel(() => {
        this.#askAgain();
      }),
    ];
    window.addEventListener("keydown", this.#listen);
  }

  readonly #listen = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    const keys = `${event.shiftKey ? "Shift+" : ""}${event.key}`;
    if (keys === "F9") this.toggleHere();
    if (keys === "F9" || (KEYS.includes(keys) && this.#onKeys(keys))) event.preventDefault();
  };

  /** Not at once, since Rust may be in the middle of the change. */
  #askAgain(): void {
    queueMicrotask(() => this.#onKeys(""));
  }

  toggleHere(): void {
    this.#toggle(this.#editor.code.getPosition()?.lineNumber);
  }

  #toggle(line: number | undefined): void {
    const path = this.#editor.pathOf(this.#editor.code.getModel());
    if (line !== undefined && path !== undefined && /\.(rs|c|h)$/.test(path))
      this.#onToggle(path, line);
  }

  reveal(line: number): void {
    this.#editor.code.revealLineInCenterIfOutsideViewport(line, monaco.editor.ScrollType.Immediate);
  }

  /** `json` is a list of `Mark`, for all files. */
  show(json: string): void {
    this.#clear();
    const marks = JSON.parse(json) as Mark[];
    for (const path of new Set(marks.map(({ file }) => file))) {
      const model = this.#editor.modelOf(path);
      if (model === undefined) continue;
      const add = (areBreakpoints: boolean): string[] => {
        const own = marks.filter((it) => it.file === path && isBreakpoint(it) === areBreakpoints);
        return model.deltaDecorations(
          [],
          own.map((mark) => decoration(model, mark)),
        );
      };
      const breakpoints = add(true);
      const listener = model.onDidChangeContent(({ isFlush }) => {
        // A new text has no marks left.
        if (!isFlush && breakpoints.length > 0) {
          const ranges = breakpoints.flatMap((id) => model.getDecorationRange(id) ?? []);
          this.#onMove(
            path,
            Uint32Array.from(ranges, (range) => range.startLineNumber),
          );
        }
        this.#askAgain();
      });
      this.#marked.push({ model, breakpoints, others: add(false), listener });
    }
  }

  #clear(): void {
    for (const { model, breakpoints, others, listener } of this.#marked.splice(0)) {
      listener.dispose();
      if (!model.isDisposed()) model.deltaDecorations([...breakpoints, ...others], []);
    }
  }

  dispose(): void {
    this.#clear();
    for (const listener of this.#listeners) listener.dispose();
    window.removeEventListener("keydown", this.#listen);
  }
}
