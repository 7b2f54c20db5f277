// The editor and the comparison of two texts. Rust owns the files and says what to show.
import { languageOf, monaco, options } from "./monaco.ts";

export type OnEdit = (path: string, text: string) => void;

/** A diagnostic in the editor's own lines and columns. */
interface Marker extends monaco.IRange {
  level: "error" | "warning" | "note";
  message: string;
}

/** Each file has a model for life, and an edit is reported under its model's path. */
interface OpenFile {
  model: monaco.editor.ITextModel;
  /** The text as Rust has it. The model's may differ, since Monaco unifies line ends. */
  text: string;
  view: monaco.editor.ICodeEditorViewState | null;
}

const SEVERITIES = {
  error: monaco.MarkerSeverity.Error,
  warning: monaco.MarkerSeverity.Warning,
  note: monaco.MarkerSeverity.Info,
};

function textOf(model: monaco.editor.ITextModel): string {
  return model.getValue(monaco.editor.EndOfLinePreference.TextDefined, true);
}

export class Editor {
  readonly #editor: monaco.editor.IStandaloneCodeEditor;
  readonly #flash: monaco.editor.IEditorDecorationsCollection;
  readonly #files = new Map<string, OpenFile>();
  readonly #onEdit: OnEdit;
  #shown: OpenFile | undefined;
  #replacing = false;

  constructor(host: HTMLElement, onEdit: OnEdit) {
    this.#editor = monaco.editor.create(host, { ...options, model: null });
    this.#flash = this.#editor.createDecorationsCollection();
    this.#editor.onDidChangeCursorPosition(() => {
      this.#flash.clear();
    });
    this.#onEdit = onEdit;
  }

  setFile(path: string, text: string): void {
    const known = this.#files.get(path);
    if (known === undefined) {
      this.#addFile(path, text);
    } else if (known.text !== text) {
      known.text = text;
      const view = known === this.#shown ? this.#editor.saveViewState() : null;
      this.#replacing = true;
      known.model.setValue(text);
      this.#replacing = false;
      this.#editor.restoreViewState(view);
    }
  }

  #addFile(path: string, text: string): void {
    const model = monaco.editor.createModel(text, languageOf(path));
    const file: OpenFile = { model, text, view: null };
    model.onDidChangeContent(() => {
      if (this.#replacing) return;
      file.text = textOf(model);
      this.#onEdit(path, file.text);
    });
    this.#files.set(path, file);
  }

  keepFiles(paths: string[]): void {
    for (const [path, file] of this.#files) {
      if (paths.includes(path)) continue;
      this.#files.delete(path);
      file.model.dispose();
    }
  }

  show(path: string | undefined): void {
    const file = path === undefined ? undefined : this.#files.get(path);
    if (file === this.#shown) return;
    if (this.#shown) this.#shown.view = this.#editor.saveViewState();
    this.#shown = file;
    this.#editor.setModel(file?.model ?? null);
    this.#editor.updateOptions({ ariaLabel: `Text of ${path ?? "no file"}` });
    this.#editor.restoreViewState(file?.view ?? null);
  }

  /** Puts the cursor at a place of the shown file, and tints its line until the cursor moves. */
  reveal(lineNumber: number, column: number): void {
    this.#editor.setPosition({ lineNumber, column });
    this.#editor.revealPositionInCenterIfOutsideViewport({ lineNumber, column });
    const range = new monaco.Range(lineNumber, 1, lineNumber, 1);
    this.#flash.set([{ range, options: { isWholeLine: true, className: "revealed-line" } }]);
  }

  focus(): void {
    this.#editor.focus();
  }

  /** Makes every file read-only. Typing shows `reason`. */
  lock(reason: string): void {
    this.#editor.updateOptions({ readOnly: true, readOnlyMessage: { value: reason } });
  }

  /** `markers` is a list of `Marker` in JSON. */
  setMarkers(path: string, markers: string): void {
    const model = this.#files.get(path)?.model;
    if (model === undefined) return;
    const data = (JSON.parse(markers) as Marker[]).map(({ level, ...marker }) => ({
      ...marker,
      severity: SEVERITIES[level],
    }));
    monaco.editor.setModelMarkers(model, "build", data);
  }

  dispose(): void {
    this.#editor.dispose();
    this.keepFiles([]);
  }
}

/** Two texts side by side. The right one can be edited. */
export class Comparison {
  readonly #editor: monaco.editor.IStandaloneDiffEditor;
  readonly #models: monaco.editor.IDiffEditorModel;
  readonly #view: monaco.editor.IDiffEditorViewModel;

  constructor(host: HTMLElement, path: string, theirs: string, mine: string) {
    this.#models = {
      original: monaco.editor.createModel(theirs, languageOf(path)),
      modified: monaco.editor.createModel(mine, languageOf(path)),
    };
    this.#editor = monaco.editor.createDiffEditor(host, {
      ...options,
      enableSplitViewResizing: false,
      ignoreTrimWhitespace: false,
      renderOverviewRuler: false,
      useInlineViewWhenSpaceIsLimited: false,
    });
    this.#view = this.#editor.createViewModel(this.#models);
    this.#editor.setModel(this.#view);
    this.#editor.revealFirstDiff();
  }

  text(): string {
    return textOf(this.#models.modified);
  }

  dispose(): void {
    this.#editor.dispose();
    // This cancels a comparison that is under way, which would fail once its texts had gone.
    this.#view.dispose();
    this.#models.original.dispose();
    this.#models.modified.dispose();
  }
}
