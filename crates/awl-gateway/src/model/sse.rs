//! Splits a model's answer into JSON events as its bytes arrive.

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use serde_json::Value;

/// The largest event that is read. A larger one is passed over.
const EVENT_LIMIT: usize = 32 << 20;

/// Reads server-sent events, or one JSON document, from chunks cut anywhere.
#[derive(Debug, Default)]
pub struct Events {
    streamed: bool,
    /// The unfinished line of a stream, or all of a document.
    pending: Vec<u8>,
    data: Vec<u8>,
    oversized: bool,
    after_return: bool,
}

impl Events {
    /// A reader for the body that follows these response headers.
    pub fn new(headers: &HeaderMap) -> Self {
        let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        Self { streamed: kind.to_ascii_lowercase().starts_with("text/event-stream"), ..Self::default() }
    }

    /// Calls `each` with every event that `chunk` completes. Data that is not JSON, such as `[DONE]`, is left out.
    pub fn feed(&mut self, mut chunk: &[u8], mut each: impl FnMut(Value)) {
        while self.streamed
            && let Some(end) = memchr::memchr2(b'\n', b'\r', chunk)
        {
            let second_half_of_crlf = self.after_return && end == 0 && chunk[0] == b'\n';
            if !second_half_of_crlf {
                self.hold(&chunk[..end]);
                self.end_line(&mut each);
            }
            self.after_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
        self.after_return &= chunk.is_empty();
        self.hold(chunk);
    }

    /// Calls `each` with what is left at the end of the body.
    pub fn finish(&mut self, mut each: impl FnMut(Value)) {
        if self.streamed {
            return self.feed(b"\n\n\n", each);
        }
        match serde_json::from_slice(&std::mem::take(&mut self.pending)) {
            // Gemini streams an array unless it is asked for events.
            Ok(Value::Array(events)) => events.into_iter().for_each(each),
            Ok(document) => each(document),
            Err(_) => {}
        }
    }

    fn hold(&mut self, bytes: &[u8]) {
        self.oversized |= self.pending.len() + self.data.len() + bytes.len() > EVENT_LIMIT;
        // One byte is still kept, so that the line does not look like the blank one that ends an event.
        let room = if self.oversized { usize::from(self.pending.is_empty()) } else { bytes.len() };
        self.pending.extend_from_slice(&bytes[..room.min(bytes.len())]);
    }

    fn end_line(&mut self, each: &mut impl FnMut(Value)) {
        if self.pending.is_empty() {
            if !std::mem::take(&mut self.oversized)
                && let Ok(event) = serde_json::from_slice(&self.data)
            {
                each(event);
            }
            self.data.clear();
        } else if let Some(data) = self.pending.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        }
        self.pending.clear();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(streamed: bool, body: &[u8], chunk_size: usize) -> Vec<Value> {
        let mut reader = Events { streamed, ..Events::default() };
        let mut events = Vec::new();
        body.chunks(chunk_size).for_each(|chunk| reader.feed(chunk, |event| events.push(event)));
        reader.finish(|event| events.push(event));
        events
    }

    #[test]
    fn line_endings_and_chunk_edges_change_nothing() {
        let stream = ": ping\n\nevent: a\ndata: {\"a\":\ndata: \"é\"}\n\ndata: [DONE]\n\ndata:{\"b\":2}";
        for ending in ["\n", "\r\n", "\r"] {
            for chunk_size in 1..20 {
                let events = read(true, stream.replace('\n', ending).as_bytes(), chunk_size);
                assert_eq!(events, [json!({"a": "é"}), json!({"b": 2})], "{ending:?} {chunk_size}");
            }
        }
    }

    #[test]
    fn reads_a_document_or_an_array() {
        assert_eq!(read(false, b"{\n\n\"a\": 1}", 3), [json!({"a": 1})]);
        assert_eq!(read(false, b"[{\"a\": 1},\r\n{\"a\": 2}]", 3), [json!({"a": 1}), json!({"a": 2})]);
    }

    #[test]
    fn goes_on_after_an_oversized_event() {
        let stream = [b"data: \"".as_slice(), &vec![b'x'; EVENT_LIMIT], b"\"\n\ndata: 1\n\n"].concat();
        assert_eq!(read(true, &stream, 1 << 20), [json!(1)]);
    }
}
