//! Includes the built-in shaders without their lines of comment, which every visitor would otherwise download.

/// The text of a file in `shaders/`.
macro_rules! shader_file {
    ($path:expr) => {{
        use $crate::base::shader_file::without_comments;
        const WHOLE_TEXT: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path));
        const CODE: [u8; without_comments::<0>(WHOLE_TEXT).1] = without_comments(WHOLE_TEXT).0;
        const TEXT: &str = match std::str::from_utf8(&CODE) {
            Ok(text) => text,
            Err(_) => panic!("whole lines of text are text"),
        };
        TEXT
    }};
}
pub(crate) use shader_file;

/// Returns the first `N` bytes of the lines that are not comments, and the length of all those lines.
pub(crate) const fn without_comments<const N: usize>(text: &str) -> ([u8; N], usize) {
    let (mut rest, mut code, mut length) = (text.as_bytes(), [0; N], 0);
    while !rest.is_empty() {
        let is_comment = matches!(rest.trim_ascii_start(), [b'/', b'/', ..]);
        while let [byte, after @ ..] = rest {
            rest = after;
            if !is_comment && length < N {
                code[length] = *byte;
            }
            length += !is_comment as usize;
            if *byte == b'\n' {
                break;
            }
        }
    }
    (code, length)
}

#[test]
fn only_whole_lines_of_comment_go() {
    const TEXT: &str = "// One.\nlet a = 1; // Two.\n    // Three.\r\n    let b = a / 2;";
    let (code, length) = without_comments::<37>(TEXT);
    assert_eq!((&code, length), (b"let a = 1; // Two.\n    let b = a / 2;", 37));
}
