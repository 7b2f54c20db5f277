//! The small pieces of LLVM's syntax that the other modules share.

/// The first name that `sigil` starts, without its quotes, and the text after it.
pub fn name_after(text: &str, sigil: char) -> Option<(&str, &str)> {
    let (_, rest) = text.split_once(sigil)?;
    if let Some(quoted) = rest.strip_prefix('"') {
        return quoted.split_once('"');
    }
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c));
    Some(rest.split_at(end.unwrap_or(rest.len())))
}

/// The characters outside quotes, each with its offset and the depth of the brackets around it.
fn structure(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (mut depth, mut quoted) = (0usize, false);
    text.bytes().enumerate().filter_map(move |(offset, byte)| {
        quoted ^= byte == b'"';
        if quoted {
            return None;
        }
        depth = depth.saturating_sub(usize::from(b")]}>".contains(&byte)));
        let around = depth;
        depth += usize::from(b"([{<".contains(&byte));
        Some((offset, byte, around))
    })
}

/// What lies between the bracket that `text` starts with and its partner, and the text after that.
pub fn parenthesised(text: &str) -> Option<(&str, &str)> {
    let (end, ..) = structure(text).skip(1).find(|&(_, _, depth)| depth == 0)?;
    Some((text.get(1..end)?, &text[end + 1..]))
}

/// The items of a list, ignoring commas inside brackets and quotes.
pub fn split_top_level(list: &str) -> impl Iterator<Item = &str> {
    let commas = structure(list).filter(|&(_, byte, depth)| byte == b',' && depth == 0);
    let mut start = 0;
    let items = commas.map(|(offset, ..)| offset).chain([list.len()]).map(move |end| {
        let item = list[start..end].trim();
        start = end + 1;
        item
    });
    items.filter(|item| !item.is_empty())
}

/// The node of a metadata attachment such as `!dbg !7`.
pub fn attachment(text: &str, kind: &str) -> Option<u32> {
    let (_, rest) = text.rsplit_once(kind)?;
    name_after(rest, '!')?.0.parse().ok()
}

pub fn section(suffix: &str) -> Option<&str> {
    suffix.split_once(" section \"")?.1.split('"').next()
}

/// LLVM writes a byte that is not plain ASCII as a backslash and two hex digits.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let Some((&first, after)) = rest.split_first() {
        let digits = after
            .get(..2)
            .and_then(|digits| str::from_utf8(digits).ok())
            .filter(|_| first == b'\\');
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(first));
        rest = if escaped.is_some() { &after[2..] } else { after };
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The label that a line defines, with its quotes.
pub fn label(line: &str) -> Option<&str> {
    match line.strip_prefix('"') {
        Some(quoted) => Some(&line[..quoted.find('"')? + 2]),
        None if line.starts_with([' ', ';']) => None,
        None => Some(line.split_once(':')?.0),
    }
}

/// A `call` or an `invoke` of a function, not of inline assembly.
pub struct Call<'a> {
    /// `  %result = `, or only the indentation.
    pub assignment: &'a str,
    pub is_invoke: bool,
    /// From after the keyword to the end of the arguments.
    pub expression: &'a str,
    /// Absent for a call through a pointer.
    pub callee: Option<&'a str>,
    /// The attribute group and metadata.
    pub attachments: &'a str,
}

impl<'a> Call<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let start = if line.starts_with("  %") {
            line.len() - name_after(line, '%')?.1.len() + 3
        } else {
            2
        };
        let (assignment, instruction) = line.split_at_checked(start)?;
        let keywords = ["call ", "tail call ", "notail call ", "invoke "];
        let rest = keywords.iter().find_map(|keyword| instruction.strip_prefix(keyword))?;
        // The arguments are the last list at the outermost level.
        let (open, ..) =
            structure(rest).filter(|&(_, byte, depth)| byte == b'(' && depth == 0).last()?;
        let (_, attachments) = parenthesised(&rest[open..])?;
        let front = &rest[..open];
        if front.contains(" asm ") {
            return None;
        }
        let direct = structure(front).find(|&(_, byte, depth)| byte == b'@' && depth == 0);
        Some(Call {
            assignment,
            is_invoke: instruction.starts_with("invoke "),
            expression: &rest[..rest.len() - attachments.len()],
            callee: direct.and_then(|(at, ..)| name_after(&front[at..], '@')).map(|(name, _)| name),
            attachments,
        })
    }

    /// The calls in a function's body. An invoke's metadata is on the line after it.
    pub fn all(body: &'a str) -> impl Iterator<Item = Self> {
        let following = body.lines().skip(1).chain([""]);
        body.lines().zip(following).filter_map(|(line, next)| {
            let call = Call::parse(line)?;
            Some(if call.is_invoke { Call { attachments: next, ..call } } else { call })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_commas_inside_quotes_are_text() {
        let list = r#"ptr sret([8 x i8]) %"a,(", { i32, i32 } %1"#;
        assert_eq!(
            split_top_level(list).collect::<Vec<_>>(),
            [r#"ptr sret([8 x i8]) %"a,(""#, "{ i32, i32 } %1"]
        );
        assert_eq!(parenthesised(&format!("({list}) #0")), Some((list, " #0")));
        assert_eq!(parenthesised("() #0"), Some(("", " #0")));
    }

    #[test]
    fn a_callee_is_found_past_attributes_and_not_among_the_arguments() {
        let direct =
            Call::parse(r#"  %x = tail call range(i8 0, 2) i8 @"f(x)"(ptr @g) #3, !dbg !9"#)
                .unwrap();
        assert_eq!((direct.assignment, direct.callee), ("  %x = ", Some("f(x)")));
        assert_eq!(attachment(direct.attachments, "!dbg"), Some(9));
        assert_eq!(Call::parse("  call void %3(ptr @g)").unwrap().callee, None);
        assert!(Call::parse(r#"  call void asm sideeffect "nop", ""() #1"#).is_none());
        assert!(Call::parse("  %call = add i32 1, 2").is_none());
    }
}
