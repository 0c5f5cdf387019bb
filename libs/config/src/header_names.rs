//! Which headers a bundle may name, and which it may not set.

/// They carry a credential, frame the message, or change where it goes and what it does.
const RESERVED_HEADERS: &str = "authorization connection content-encoding content-length cookie expect host \
    idempotency-key keep-alive mcp-method mcp-name mcp-protocol-version mcp-session-id proxy-authorization \
    proxy-connection remit-permit te trailer transfer-encoding upgrade \
    x-http-method x-http-method-override x-method-override x-original-url x-rewrite-url";

/// Whether it has only letters, digits, `-` and `_`.
pub fn is_header_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Whether Remit keeps this header to itself, in any letter case.
pub fn is_reserved_header(name: &str) -> bool {
    RESERVED_HEADERS.split(' ').any(|reserved| reserved.eq_ignore_ascii_case(name))
}
