//! `@FILE` arguments, as the GNU and LLVM drivers read them.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use pilothouse_format::text::without_bom;

/// GCC gives up at this count too, which is what ends a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE` with the words in it. One that cannot be read stays, as it does for the
/// compiler. `None` if the files never end.
pub fn expand(words: &[OsString], directory: &Path) -> Option<Vec<OsString>> {
    let mut pending: Vec<OsString> = words.iter().rev().cloned().collect();
    let mut expanded = Vec::with_capacity(pending.len());
    let mut files = 0;
    while let Some(word) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@");
        let path = path.map(|path| directory.join(OsString::from_vec(path.to_vec())));
        // Reading a pipe would take its words away from the compiler.
        match path.filter(|path| path.is_file()).map(fs::read) {
            Some(Ok(text)) => {
                files += 1;
                if files > MAX_FILES {
                    return None;
                }
                pending.extend(split(&text).into_iter().rev());
            }
            _ => expanded.push(word),
        }
    }
    Some(expanded)
}

/// Blanks part words, either kind of quote joins them, and a backslash always escapes.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = without_bom(text).iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (_, Some(open)) if byte == open => quote = None,
            (b'\'' | b'"', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (b' ' | b'\t'..=b'\r', None) => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

/// The text of a response file that holds `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_gcc_splits_them() {
        let words = split(b"-c 'a b.c'\r\n\t-DS=\\\"x\\\" \"\" it\\'s\"  so\"");
        assert_eq!(words, ["-c", "a b.c", "-DS=\"x\"", "", "it's  so"]);
    }

    #[test]
    fn any_words_survive_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut word = || {
                let bytes = (0..random.usize(..8)).map(|_| b"a \\'\"\n\t@\xe9"[random.usize(..9)]);
                OsString::from_vec(bytes.collect())
            };
            let words = [word(), word(), word()];
            assert_eq!(split(&join(&words)), words);
        }
    }

    #[test]
    fn files_nest_but_not_for_ever() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("outer", "a @inner d"), ("inner", "b c"), ("ring", "@ring")] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let words = expand(&["@outer".into(), "@missing".into()], folder.path());
        assert_eq!(words.unwrap(), ["a", "b", "c", "d", "@missing"]);
        assert_eq!(expand(&["@ring".into()], folder.path()), None);
    }
}
