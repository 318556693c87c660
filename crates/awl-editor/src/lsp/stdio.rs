//! Messages over standard input and output.
//!
//! The library's own transport allocates whatever length a header claims, and hands over one message at a time, so
//! that the server cannot see that more typing is waiting.

use std::io::{self, BufRead, Read};
use std::thread;

use lsp_server::{Connection, Message};

use super::{Error, serve};

const MOST_BYTES: u64 = 16 << 20;
const MOST_HEADER_BYTES: u64 = 1024;

/// Serves one editor on standard input and output.
pub fn serve_stdio() -> Result<(), Error> {
    let (server, Connection { sender, receiver }) = Connection::memory();
    let writer = thread::spawn(move || receiver.iter().try_for_each(|message| message.write(&mut io::stdout().lock())));
    let (fault, faults) = std::sync::mpsc::channel();
    thread::spawn(move || {
        for message in std::iter::from_fn(|| read(&mut io::stdin().lock()).transpose()) {
            match message {
                Ok(message) => _ = sender.send(message),
                Err(error) => return drop(fault.send(error)),
            }
        }
    });
    let served = serve(server);
    _ = writer.join();
    served.map_err(|error| faults.try_recv().map_or(error, Error::Io))
}

/// `None` at the end of the input.
fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let mut length = None;
    for line in input.take(MOST_HEADER_BYTES).lines() {
        match line?.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse::<u64>().ok()
            }
            Some(_) => {}
            None if length.is_some() => break,
            None => return Err(io::Error::other("a message from the editor has no Content-Length")),
        }
    }
    match length {
        None => Ok(None),
        Some(length @ ..=MOST_BYTES) => Ok(Some(serde_json::from_str(&io::read_to_string(input.take(length))?)?)),
        Some(_) => Err(io::Error::other(format!("a message from the editor is larger than {} MiB", MOST_BYTES >> 20))),
    }
}
