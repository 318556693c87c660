//! The client of the egress benchmark, which compiles it with optimisation and runs it inside the sandbox.
//!
//! `proxy_load PORT` goes to that port of localhost, through `HTTP_PROXY` if it is set. It prints the median
//! microseconds for a new connection and a one-byte echo, and then the megabytes a second of one long download.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

const CONNECTIONS: usize = 1000;

fn connect(target: &str, proxy: Option<&str>) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(proxy.unwrap_or(target))?;
    stream.set_nodelay(true)?;
    if proxy.is_some() {
        stream.write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n").as_bytes())?;
        let mut head = [0; 1024];
        let length = stream.read(&mut head)?;
        if !head.starts_with(b"HTTP/1.1 200") || !head[..length].ends_with(b"\r\n\r\n") {
            return Err(io::Error::other(String::from_utf8_lossy(&head[..length]).into_owned()));
        }
    }
    Ok(stream)
}

fn main() -> io::Result<()> {
    let target = format!("127.0.0.1:{}", std::env::args().nth(1).unwrap_or_default());
    let proxy = std::env::var("HTTP_PROXY").ok();
    let proxy = proxy.as_deref().map(|proxy| proxy.trim_start_matches("http://"));

    let mut times = Vec::new();
    for _ in 0..CONNECTIONS {
        let started = Instant::now();
        let mut stream = connect(&target, proxy)?;
        stream.write_all(b"e")?;
        stream.read_exact(&mut [0])?;
        times.push(started.elapsed().as_secs_f64() * 1e6);
    }
    times.sort_by(f64::total_cmp);

    let (mut stream, mut buffer, mut received) = (connect(&target, proxy)?, vec![0; 1 << 20], 0);
    let started = Instant::now();
    stream.write_all(b"d")?;
    while let length @ 1.. = stream.read(&mut buffer)? {
        received += length;
    }
    writeln!(io::stdout(), "{} {}", times[CONNECTIONS / 2], received as f64 / 1e6 / started.elapsed().as_secs_f64())
}
