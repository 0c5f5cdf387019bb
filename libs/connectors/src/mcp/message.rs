//! One JSON-RPC message from a server.

use remit_contract::Json;

use crate::charset::Charset;

#[derive(Debug)]
pub(super) struct Message {
    pub(super) json: Json,
    /// If not, `json` only says which request this answers and how that ended. None of its values may be passed on.
    pub(super) is_text: bool,
}

impl Message {
    /// What stands for the answer to a notification.
    pub(super) const NONE: Self = Self { json: Json::Null, is_text: true };

    /// MCP has no status beside its message, so one that is not all text is still read for whether the call worked.
    pub(super) fn parse(bytes: &[u8], charset: Charset) -> Option<Self> {
        match charset.decode(bytes) {
            Ok(text) => Some(Self { json: Json::parse(text.trim_start_matches('\u{feff}')).ok()?, is_text: true }),
            Err(_) => Some(Self { json: Json::parse(&encoding_rs::mem::decode_latin1(bytes)).ok()?, is_text: false }),
        }
    }
}
