//! Where one message ends and the next begins.

use std::borrow::Cow;
use std::io;
use std::io::{BufRead, Read};

const MAX_MESSAGE_BYTES: u64 = 16 * 1024 * 1024;
const LENGTH_HEADER: &str = "content-length:";

/// A message's bytes, or why it has none.
pub type Frame = Result<Vec<u8>, &'static str>;

const TOO_LARGE: &str = "The message is larger than 16 MiB; send a smaller one.";
const NO_LENGTH: &str =
    "The message has no valid Content-Length header; send one, then an empty line.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Headers,
    Lines,
}

impl Framing {
    /// Goes by the first byte that is not white space. `None` if there is none.
    pub fn detect(input: &mut impl BufRead) -> Option<Self> {
        loop {
            match input.fill_buf().ok()?.first()? {
                b'{' | b'[' => return Some(Self::Lines),
                byte if byte.is_ascii_whitespace() => input.consume(1),
                _ => return Some(Self::Headers),
            }
        }
    }

    /// The next message, or `None` at the end of the input.
    pub fn read(self, input: &mut impl BufRead) -> Option<Frame> {
        let first = loop {
            match read_line(input)? {
                Ok(line) if line.trim_ascii().is_empty() => {}
                line => break line,
            }
        };
        match (self, first) {
            (Self::Headers, Ok(first)) => read_headed(input, &first),
            (_, line) => Some(line),
        }
    }

    pub fn wrap(self, json: &str) -> String {
        let json = without_nul(json);
        match self {
            Self::Headers => format!("Content-Length: {}\r\n\r\n{json}", json.len()),
            Self::Lines => format!("{json}\n"),
        }
    }
}

fn read_line(input: &mut impl BufRead) -> Option<Frame> {
    let mut line = Vec::new();
    let length = input
        .take(MAX_MESSAGE_BYTES + 1)
        .read_until(b'\n', &mut line)
        .ok()
        .filter(|length| *length > 0)?;
    if length as u64 > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        return Some(Err(TOO_LARGE));
    }
    Some(Ok(line))
}

fn read_headed(input: &mut impl BufRead, first: &[u8]) -> Option<Frame> {
    let mut length = content_length(first);
    loop {
        match read_line(input)? {
            Ok(line) if line.trim_ascii().is_empty() => break,
            line => length = line.ok().and_then(|line| content_length(&line)).or(length),
        }
    }
    let Some(length) = length else { return Some(Err(NO_LENGTH)) };
    let mut body = input.take(length);
    if length > MAX_MESSAGE_BYTES {
        io::copy(&mut body, &mut io::sink()).ok()?;
        return Some(Err(TOO_LARGE));
    }
    let mut message = Vec::new();
    body.read_to_end(&mut message).ok()?;
    Some(Ok(message))
}

/// The length that a `Content-Length` header gives. The header may be anywhere in the line, because
/// the rest of a message with a wrong length may come before it.
fn content_length(line: &[u8]) -> Option<u64> {
    String::from_utf8_lossy(line)
        .to_ascii_lowercase()
        .rsplit_once(LENGTH_HEADER)?
        .1
        .trim()
        .parse()
        .ok()
}

/// Emacs drops a whole message for one `\u0000`.
fn without_nul(json: &str) -> Cow<'_, str> {
    const NUL: &str = "\\u0000";
    if !json.contains(NUL) {
        return json.into();
    }
    // Split at escaped backslashes first, after which `u0000` is only text.
    json.split("\\\\").map(|part| part.replace(NUL, "␀")).collect::<Vec<_>>().join("\\\\").into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn frames(mut input: &[u8]) -> Vec<Frame> {
        let framing = Framing::detect(&mut input);
        std::iter::from_fn(|| framing?.read(&mut input)).collect()
    }

    #[test]
    fn a_bad_header_costs_one_message() {
        let input = b"Content-Length: x\r\n\r\n{\"lost\":1}content-length: 2\r\nOther: y\r\n\r\n{}";
        assert_eq!(frames(input), [Err(NO_LENGTH), Ok(b"{}".to_vec())]);
    }

    #[test]
    fn a_message_that_is_too_large_is_skipped() {
        let large = "x".repeat(16 * 1024 * 1024 + 1);
        for (framing, first) in
            [(Framing::Headers, large.clone()), (Framing::Lines, format!("{{{large}"))]
        {
            let read = frames((framing.wrap(&first) + &framing.wrap("{}")).as_bytes());
            assert_eq!(
                (&read[0], read[1].as_ref().unwrap().trim_ascii()),
                (&Err(TOO_LARGE), &b"{}"[..])
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_wrapped_reads_back_but_for_nuls(texts in prop::collection::vec("(\\\\|\0|u0000|\n|é|.){0,8}", 1..4), lines: bool) {
            let framing = if lines { Framing::Lines } else { Framing::Headers };
            let sent: String = texts.iter().map(|text| framing.wrap(&serde_json::json!([text]).to_string())).collect();
            let read = frames(sent.as_bytes()).into_iter().map(|frame| serde_json::from_slice::<[String; 1]>(&frame.unwrap()).unwrap());
            prop_assert_eq!(read.flatten().collect::<Vec<_>>(), texts.iter().map(|text| text.replace('\0', "␀")).collect::<Vec<_>>());
        }
    }

    #[test]
    fn fuzz_framing() {
        let samples = [
            "Content-Length: 2\r\n\r\n{}content-length: 4\r\nOther: y\r\n\r\nnull",
            "{\"a\": 1}\n\n[2]\r\n",
        ];
        crate::fuzz::fuzz(&samples, |input| {
            assert!(
                frames(input).into_iter().flatten().map(|frame| frame.len()).sum::<usize>()
                    <= input.len()
            );
        });
    }
}
