//! Sending one request. It blocks, so it is done in a child.

use crate::base::bytes;
use crate::config::request::Request;
use std::io::{Read, Write};
use std::net::TcpStream;

const RESPONSE_HEAD_LIMIT: usize = 64 * 1024;

/// 2xx and 3xx are success, as for a Kubernetes probe. A redirect is not followed.
pub fn send(request: &Request) -> Result<(), String> {
    let failed = |error: std::io::Error| error.to_string();
    let mut stream =
        TcpStream::connect((&*bytes::text(request.host.expose()), request.port)).map_err(failed)?;
    stream.write_all(request.message.expose()).map_err(failed)?;
    let (mut received, mut buffer) = (Vec::new(), [0; 4096]);
    loop {
        let length = stream.read(&mut buffer).map_err(failed)?;
        received.extend(buffer.iter().take(length));
        match final_status(&received) {
            Ok(Some(200..400)) => return Ok(()),
            Ok(Some(status)) => return Err(format!("the answer was {status}")),
            Ok(None) if length > 0 && received.len() < RESPONSE_HEAD_LIMIT => {}
            _ => return Err("there was no HTTP answer".into()),
        }
    }
}

/// The status after any 1xx answers, once the head is complete.
pub fn final_status(mut received: &[u8]) -> Result<Option<u16>, httparse::Error> {
    loop {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut response = httparse::Response::new(&mut headers);
        match (response.parse(received)?, response.code) {
            (httparse::Status::Partial, _) => return Ok(None),
            (httparse::Status::Complete(length), Some(100..200)) => {
                received = received.get(length..).unwrap_or_default()
            }
            (_, code) => return Ok(code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_is_the_one_after_any_interim_answer() {
        assert_eq!(final_status(b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 503 No\r\n\r\n"), Ok(Some(503)));
        assert_eq!(final_status(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1."), Ok(None));
    }
}
