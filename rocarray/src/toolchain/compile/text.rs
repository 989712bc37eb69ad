//! Turns source files, however they were saved, into text that both compilers read alike.

/// Drops a byte-order mark and unifies line ends.
pub(crate) fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads UTF-8, or UTF-16 with a byte-order mark. Bytes of other encodings belong in comments,
/// where their replacement does no harm.
pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The directive that makes a compiler call the following text `name`.
pub(super) fn line_directive(name: &str) -> String {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, "_");
    format!("#line 1 \"{name}\"\n")
}
