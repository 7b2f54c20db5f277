//! What a name is, where it is defined, and giving it another.

use serde::Deserialize;
use serde_json::Value;
use tussock_api::language::{Edit, Position, Reply};
use tussock_project::Files;

use crate::text::{self, Range, TextEdit, shortened};
use crate::{Analyzer, Error};

const MAX_MARKDOWN_CHARACTERS: usize = 8000;
const MAX_LABEL_CHARACTERS: usize = 1000;
const MAX_PARAMETERS: usize = 64;
const MAX_EDITS: usize = 5000;

#[derive(Deserialize, PartialEq)]
struct Location {
    uri: String,
    range: Range,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkspaceEdit {
    document_changes: Vec<DocumentEdit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentEdit {
    text_document: Value,
    edits: Vec<TextEdit>,
}

impl Analyzer {
    pub(crate) async fn hover(&mut self, file: &str, at: Position) -> Result<Reply, Error> {
        let hover: Option<Value> =
            self.connection.request("textDocument/hover", &text::place(file, at)).await?;
        let markdown = hover.as_ref().and_then(|hover| hover["contents"]["value"].as_str());
        Ok(markdown.map_or(Reply::Nothing, |markdown| Reply::Hover {
            markdown: shortened(markdown.trim(), MAX_MARKDOWN_CHARACTERS),
        }))
    }

    pub(crate) async fn signature(&mut self, file: &str, at: Position) -> Result<Reply, Error> {
        let help: Option<Value> =
            self.connection.request("textDocument/signatureHelp", &text::place(file, at)).await?;
        let help = help.unwrap_or_default();
        let signature = &help["signatures"][0];
        let label = |it: &Value| Some(shortened(it["label"].as_str()?, MAX_LABEL_CHARACTERS));
        let parameters = signature["parameters"].as_array().into_iter().flatten();
        let documentation = signature["documentation"]["value"].as_str().unwrap_or_default();
        Ok(label(signature).map_or(Reply::Nothing, |whole| Reply::Signature {
            label: whole,
            parameters: parameters.filter_map(label).take(MAX_PARAMETERS).collect(),
            active: help["activeParameter"].as_u64().and_then(|index| index.try_into().ok()),
            documentation: shortened(documentation, MAX_MARKDOWN_CHARACTERS),
        }))
    }

    pub(crate) async fn define(
        &mut self,
        files: &Files,
        file: &str,
        at: Position,
    ) -> Result<Reply, Error> {
        let Some(Location { uri, range }) = self.locate(file, at).await? else {
            return Ok(Reply::Nothing);
        };
        if let Some(file) = text::project_file(&uri, files) {
            return Ok(Reply::Place { span: range.in_file(&file) });
        } else if !uri.contains("tussock/os/") {
            return Ok(Reply::Nothing);
        }
        // A hover starts with a block of code that has the path of the item's module or type.
        let Reply::Hover { markdown } = self.hover(file, at).await? else {
            return Ok(Reply::Nothing);
        };
        let parent = markdown.lines().nth(1).and_then(|path| path.rsplit("::").next());
        let owner = parent.filter(|name| name.starts_with(char::is_uppercase));
        let (before, after) = text::word_at(text::source(files, file).unwrap_or_default(), at);
        let path = tussock_reference::path_of(&format!("{before}{after}"), owner, &uri);
        Ok(path.map_or(Reply::Nothing, |path| Reply::Reference { path }))
    }

    async fn locate(&mut self, file: &str, at: Position) -> Result<Option<Location>, Error> {
        let found: Option<Vec<Location>> =
            self.connection.request("textDocument/definition", &text::place(file, at)).await?;
        Ok(found.into_iter().flatten().next())
    }

    pub(crate) async fn rename(
        &mut self,
        files: &Files,
        file: &str,
        at: Position,
        name: &str,
    ) -> Result<Reply, Error> {
        let mut edits = self.rename_in_crate(files, file, at, name).await?;
        // A module that tasks share is in several crates, and rust-analyzer renames in only one.
        let definition = self.locate(file, at).await?;
        let (before, after) = text::word_at(text::source(files, file).unwrap_or_default(), at);
        let old = format!("{before}{after}");
        let sources = files.iter().map(|(path, _)| path.as_str()).filter(|it| it.ends_with(".rs"));
        for other in sources.filter(|_| definition.is_some() && !old.is_empty()).collect::<Vec<_>>()
        {
            let source = text::source(files, other).unwrap_or_default();
            for at in text::occurrences(source, &old).take(MAX_EDITS).collect::<Vec<_>>() {
                let is_edited = edits.iter().any(|Edit { span, .. }| {
                    span.file == other && (span.start..=span.end).contains(&at)
                });
                if !is_edited && self.locate(other, at).await? == definition {
                    edits.extend(self.rename_in_crate(files, other, at, name).await?);
                }
            }
        }
        edits.sort_by_key(|Edit { span, .. }| (span.file.clone(), span.start));
        edits.dedup();
        if edits.len() > MAX_EDITS {
            return Err(Error::Refused(format!("A rename changes at most {MAX_EDITS} places.")));
        }
        Ok(Reply::Edits { edits })
    }

    async fn rename_in_crate(
        &mut self,
        files: &Files,
        file: &str,
        at: Position,
        name: &str,
    ) -> Result<Vec<Edit>, Error> {
        let refuse = |why: &str| Error::Refused(format!("This cannot be renamed. {why}"));
        let mut request = text::place(file, at);
        request["newName"] = name.into();
        let found = match self.connection.request("textDocument/rename", &request).await {
            Err(Error::Refused(why)) if why.contains("capability") => {
                return Err(refuse(
                    "It names a file: rename that, and then correct its `mod` line.",
                ));
            }
            Err(Error::Refused(why)) => {
                return Err(refuse(&format!("{}.", why.trim_end_matches('.'))));
            }
            found => found?,
        };
        let WorkspaceEdit { document_changes } =
            found.ok_or_else(|| refuse("Put the cursor on a name."))?;
        let mut edits = Vec::new();
        for DocumentEdit { text_document, edits: changes } in document_changes {
            let file = text::project_file(text_document["uri"].as_str().unwrap_or_default(), files)
                .ok_or_else(|| refuse("Code outside the project has that name too."))?;
            edits.extend(changes.into_iter().map(|change| change.in_file(&file)));
        }
        Ok(edits)
    }
}
