//! Text files, as people save them.

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

pub fn utf8_or_latin1(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(
        |_| bytes.iter().copied().map(char::from).collect(),
        str::to_owned,
    )
}

/// UTF-8, UTF-16 with a mark, or else Latin-1. Every line ends with a line feed alone, and marks that
/// look like nothing become blanks.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = rest.as_chunks().0.iter().copied().map(unit);
        String::from_utf16_lossy(&Vec::from_iter(units))
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => utf8_or_latin1(without_bom(bytes)),
    };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    text.replace(['\u{a0}', '\u{feff}', '\x0c', '\x1a'], " ")
}

/// The finite number that a text spells, Fortran's `1.5d-3` included.
pub fn number(text: &str) -> Option<f64> {
    let number: f64 = text.replace(['d', 'D'], "e").parse().ok()?;
    number.is_finite().then_some(number)
}

/// What the inside of a C string stands for, as far as preprocessors escape it in line markers.
pub fn unescaped(mut text: &[u8]) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, length) = match *text {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}
