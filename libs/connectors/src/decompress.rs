//! Undoes a reply's `Content-Encoding`, a little at a time, so that the limit on its size holds for what comes out.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, HeaderMap};
use hyper::body::Bytes;

/// What Remit asks for. It also reads `deflate`, which some systems send unasked.
pub(crate) const ACCEPTED_ENCODING: &str = "gzip";

/// A body that is being decompressed.
pub(crate) struct Decompressor {
    decoder: Decoder,
    /// What has come, and has not been decompressed yet.
    input: Bytes,
    has_begun: bool,
}

enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
    Unknown,
}

impl Decompressor {
    /// `None` for a body that is not compressed.
    pub(crate) fn declared_in(headers: &HeaderMap) -> Option<Self> {
        let decoder = match headers.get(CONTENT_ENCODING)?.as_bytes().to_ascii_lowercase().as_slice() {
            b"gzip" | b"x-gzip" => Decoder::Gzip(MultiGzDecoder::new(Vec::new())),
            b"deflate" => Decoder::Deflate(ZlibDecoder::new(Vec::new())),
            b"br" | b"zstd" | b"compress" => Decoder::Unknown,
            // `identity`, or a charset's name, which some systems put here by mistake.
            _ => return None,
        };
        Some(Self { decoder, input: Bytes::new(), has_begun: false })
    }

    /// Takes the next part of the body, once [`Self::next_output`] has used up the last.
    pub(crate) fn feed(&mut self, compressed: Bytes) {
        self.has_begun |= !compressed.is_empty();
        self.input = compressed;
    }

    /// Some tens of KiB at most, however well they were compressed. `None` if it needs more input.
    pub(crate) fn next_output(&mut self) -> io::Result<Option<Bytes>> {
        if self.input.is_empty() {
            return Ok(None);
        }
        let (used, output) = match &mut self.decoder {
            Decoder::Gzip(decoder) => (write_some(decoder, &self.input)?, decoder.get_mut()),
            Decoder::Deflate(decoder) => (write_some(decoder, &self.input)?, decoder.get_mut()),
            Decoder::Unknown => return Err(io::ErrorKind::Unsupported.into()),
        };
        self.input = self.input.slice(used..);
        Ok(Some(std::mem::take(output).into()))
    }

    /// Fails if the body ended before its compressed stream did. A text that was cut must not pass for the whole.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        match &mut self.decoder {
            _ if !self.has_begun => Ok(()),
            Decoder::Gzip(decoder) => decoder.try_finish(),
            // Only a stream that has ended takes no more.
            Decoder::Deflate(decoder) => match decoder.write(&[0])? {
                0 => Ok(()),
                _ => Err(io::ErrorKind::UnexpectedEof.into()),
            },
            Decoder::Unknown => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}

fn write_some(decoder: &mut impl Write, input: &[u8]) -> io::Result<usize> {
    let used = decoder.write(input)?;
    decoder.flush()?;
    if used == 0 { Err(io::ErrorKind::InvalidData.into()) } else { Ok(used) }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::{GzEncoder, ZlibEncoder};

    use super::*;

    fn compressed(encoding: &str, text: &[u8]) -> Vec<u8> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(text).and(zlib.write_all(text)).unwrap();
        if encoding == "gzip" { gzip.finish() } else { zlib.finish() }.unwrap()
    }

    fn outputs(encoding: &str, body: &[u8], chunk_bytes: usize) -> io::Result<Vec<Bytes>> {
        let headers = HeaderMap::from_iter([(CONTENT_ENCODING, encoding.parse().unwrap())]);
        let mut decompressor = Decompressor::declared_in(&headers).unwrap();
        let mut outputs = Vec::new();
        for chunk in body.chunks(chunk_bytes) {
            decompressor.feed(Bytes::copy_from_slice(chunk));
            while let Some(output) = decompressor.next_output()? {
                outputs.push(output);
            }
        }
        decompressor.finish().map(|()| outputs)
    }

    #[test]
    fn a_body_comes_out_whole_and_in_small_parts() {
        let text = vec![b'a'; 1_000_000];
        for encoding in ["gzip", "deflate"] {
            for chunk_bytes in [7, usize::MAX] {
                let outputs = outputs(encoding, &compressed(encoding, &text), chunk_bytes).unwrap();
                assert!(outputs.iter().all(|output| output.len() <= 128 * 1024));
                assert!(outputs.concat() == text, "{encoding} in chunks of {chunk_bytes}");
            }
        }
    }

    #[test]
    fn a_body_that_is_cut_or_in_another_encoding_is_an_error() {
        for encoding in ["gzip", "deflate"] {
            let body = compressed(encoding, b"Thirty days, and not a day more.");
            for length in [3, body.len() / 2, body.len() - 2] {
                assert!(outputs(encoding, &body[..length], 9).is_err(), "{encoding} cut to {length}");
            }
        }
        assert!(outputs("br", b"anything", 9).is_err());
    }
}
