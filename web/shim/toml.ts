// Monaco has no grammar for TOML.
import type { languages } from "monaco-editor/editor";

export const tomlConfiguration: languages.LanguageConfiguration = {
  comments: { lineComment: "#" },
  brackets: [
    ["[", "]"],
    ["{", "}"],
  ],
  autoClosingPairs: [
    { open: "[", close: "]" },
    { open: "{", close: "}" },
    { open: '"', close: '"', notIn: ["string", "comment"] },
  ],
};

export const tomlGrammar: languages.IMonarchLanguage = {
  name: /[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*'/,
  tokenizer: {
    root: [[/^\s*\[\[?[^\]#]*\]\]?/, "type"], { include: "@value" }],
    value: [
      [/#.*/, "comment"],
      [/(?:@name)(?:\s*\.\s*(?:@name))*(?=\s*=)/, "key"],
      [/"""/, "string", "@basicLines"],
      [/'''/, "string", "@literalLines"],
      [/"(?:[^"\\]|\\.)*"?|'[^']*'?/, "string"],
      [/(?:true|false)\b/, "number"],
      [/[+-]?(?:inf\b|nan\b|\d[\w:.+-]*)/, "number"],
      [/\[/, "delimiter", "@array"],
      [/[\w-]+/, ""],
    ],
    // Inside an array, a line that starts with a bracket is no table.
    array: [[/\]/, "delimiter", "@pop"], { include: "@value" }],
    basicLines: [
      [/"{3,5}/, "string", "@pop"],
      [/[^"\\]+|\\.?|"/, "string"],
    ],
    literalLines: [
      [/'{3,5}/, "string", "@pop"],
      [/[^']+|'/, "string"],
    ],
  },
};
