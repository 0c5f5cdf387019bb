//! Where a system's reply has a value, a list, or the sign that there is more.

use std::fmt;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use remit_types::field_path::FieldPath;
use remit_types::json::{Json, JsonError};
use remit_types::json_parts::JsonNode;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

/// The header of RFC 8288, which stands for its link to the next page.
const LINK: &str = "link";
/// The length of a whole list, by a habit that many systems share.
const TOTAL_COUNT: &str = "x-total-count";

/// What a system answered.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    /// Its body, or the parts of it that are read.
    pub body: &'a Json,
    /// An object, with each name in lower case. `null` for a protocol that has none.
    pub headers: &'a Json,
}

/// One value of a reply.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum ReplyValue {
    /// A field of its body.
    Field(FieldPath),
    /// One of its headers. `Link` gives only the address of the next page.
    Header {
        /// As the bundle writes it.
        header: String,
    },
    /// A parameter in the query of a URL that it holds.
    Parameter {
        /// Where the URL is.
        url: Box<ReplyValue>,
        /// The parameter's name.
        parameter: String,
    },
}

/// Where a reply has a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum ListPath {
    /// A reply without this field is not what was expected, since the path may be mistyped.
    Required(FieldPath),
    /// The system leaves the field out when the list is empty.
    Optional {
        /// The field.
        optional: FieldPath,
        /// Its first name is an XML document's root, which is never left out.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        starts_at_root: bool,
    },
}

/// How a reply says that its list goes on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum MoreSign {
    /// This is true, or a cursor. On the last page it is false, `null`, empty or zero.
    While(ReplyValue),
    /// The same, but the last page may lack it.
    Optional {
        /// The value.
        optional: ReplyValue,
    },
    /// This is true on the last page.
    Unless {
        /// The value.
        unless: ReplyValue,
    },
    /// The page ends before the list's length.
    Count {
        /// How many items the whole list has.
        total: ReplyValue,
        /// Without it, a page by itself cannot show that it is the last of several.
        offset: Option<PageOffset>,
    },
}

/// Where a page says at which item of its list it starts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PageOffset {
    /// The number of its first item.
    pub value: ReplyValue,
    /// The number of the list's first item: 0 or 1.
    pub from: u32,
}

impl<'a> Reply<'a> {
    /// A reply with no headers.
    pub fn of_body(body: &'a Json) -> Self {
        Self { body, headers: &Json::Null }
    }

    /// Whether the usual headers show that a list goes on past so many `rows`. They count where the bundle has no sign,
    /// or has `Link`, whose absence looks the same as a list's end. A link to a next page overrules a total too.
    pub fn headers_show_more(self, more: Option<&MoreSign>, rows: usize) -> bool {
        let header = |name| self.headers.get(name).and_then(Json::as_text);
        let has_link = |relation| header(LINK).and_then(|links| link_to(relation, links)).is_some();
        match more {
            Some(MoreSign::Count { .. }) => has_link("next"),
            Some(more) if !more.values().iter().all(|value| value.is_next_link()) => false,
            _ => {
                let is_short =
                    header(TOTAL_COUNT).and_then(|total| total.parse::<usize>().ok()).is_some_and(|total| total > rows);
                let is_a_later_page = ["prev", "previous", "first"].into_iter().any(has_link);
                has_link("next") || is_short && !is_a_later_page
            }
        }
    }
}

impl ReplyValue {
    /// `None` if the reply does not have it.
    pub fn read(&self, reply: Reply<'_>) -> Option<Json> {
        match self {
            Self::Field(path) => path.get(reply.body).cloned(),
            Self::Header { header } => {
                let value = reply.headers.get(&header.to_ascii_lowercase())?.as_text()?;
                if self.is_next_link() { link_to("next", value).map(Json::from) } else { Some(Json::from(value)) }
            }
            Self::Parameter { url, parameter } => {
                let url = url.read(reply)?;
                let (_, query) = url.as_text()?.split('#').next()?.split_once('?')?;
                let (_, value) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == parameter)?;
                Some(Json::from(&*value))
            }
        }
    }

    /// Changes a reply so that [`Self::read`] gives `value`, for a stand-in that plays a call again.
    pub fn write(&self, value: Json, body: &mut Json, headers: &mut Json) {
        let text = value.to_plain_text();
        match self {
            Self::Field(path) => path.set(body, value),
            Self::Header { header } => {
                let text = if self.is_next_link() { format!("<{text}>; rel=next") } else { text };
                FieldPath::of_field(&header.to_ascii_lowercase()).set(headers, Json::String(text));
            }
            Self::Parameter { url, parameter } => {
                let [name, text] = [parameter, &text].map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC));
                url.write(Json::String(format!("?{name}={text}")), body, headers);
            }
        }
    }

    /// The part of the body that it is read from. `None` for a header.
    pub fn body_path(&self) -> Option<&FieldPath> {
        match self {
            Self::Field(path) => Some(path),
            Self::Header { .. } => None,
            Self::Parameter { url, .. } => url.body_path(),
        }
    }

    /// Where a result has it: at its own path, or under the name of its header or parameter.
    pub fn path_in_result(&self) -> FieldPath {
        match self {
            Self::Field(path) => path.clone(),
            Self::Header { header: name } | Self::Parameter { parameter: name, .. } => FieldPath::of_field(name),
        }
    }

    /// `None` unless it is a whole number.
    pub(super) fn count(&self, reply: Reply<'_>) -> Option<usize> {
        self.read(reply)?.as_plain_text()?.parse().ok()
    }

    /// Whether a reply that does not have it has the shape in which it would stand.
    fn is_left_out(&self, reply: Reply<'_>) -> bool {
        let Some(path) = self.body_path() else { return true };
        let last_found = path.prefixes().map_while(|start| start.get(reply.body)).last();
        last_found.is_some_and(|found| matches!(found, Json::Object(_)) || found.is_blank())
    }

    fn is_next_link(&self) -> bool {
        matches!(self, Self::Header { header } if header.eq_ignore_ascii_case(LINK))
    }
}

impl ListPath {
    /// The field that holds the list.
    pub fn path(&self) -> &FieldPath {
        let (Self::Required(path) | Self::Optional { optional: path, .. }) = self;
        path
    }

    /// Whether a reply that lacks the field has an empty list.
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Optional { .. })
    }

    /// Whether it is optional, and `body` has the shape in which it would stand. For `a[].b`, that is said of `a`.
    pub fn is_left_out_of(&self, body: impl JsonNode) -> Result<bool, JsonError> {
        let Self::Optional { optional: path, starts_at_root } = self else { return Ok(false) };
        let root = FieldPath::from_iter(path.steps().iter().take(1).cloned());
        if *starts_at_root && body.at(&root)?.is_none() {
            return Ok(false);
        }
        body.leaves_out(&path.up_to_first_list())
    }

    /// The items of the list, of which `null` and an empty reply have none. `None` if `body` has no list there.
    pub fn items<'a>(&self, body: &'a Json) -> Option<&'a [Json]> {
        match self.path().get(body) {
            Some(Json::Array(items)) => Some(items),
            Some(Json::Null) => Some(&[]),
            None if *body == Json::Null => Some(&[]),
            None if self.is_left_out_of(body).ok()? => Some(&[]),
            _ => None,
        }
    }
}

impl PageOffset {
    /// How many items come before `page`.
    pub(super) fn rows_before(&self, page: Reply<'_>) -> Option<usize> {
        self.value.count(page)?.checked_sub(self.from as usize)
    }
}

impl MoreSign {
    /// The values that are read.
    pub fn values(&self) -> Vec<&ReplyValue> {
        match self {
            Self::While(value) | Self::Optional { optional: value } | Self::Unless { unless: value } => vec![value],
            Self::Count { total, offset } => {
                [total].into_iter().chain(offset.iter().map(|offset| &offset.value)).collect()
            }
        }
    }

    /// Whether the list goes on after a page of so many `rows`. `None` if the page lacks the sign, which may then be
    /// mistyped, or if its counts do not add up.
    pub fn has_more(&self, page: Reply<'_>, rows: usize) -> Option<bool> {
        let is_set = |found: Json| found != Json::Null && !is_one_of(&found, &["", "0", "false"]);
        match self {
            // The last page has no link to a next one, and that header's name is not the author's to mistype.
            Self::While(value) if !value.is_next_link() => value.read(page).map(is_set),
            Self::While(value) | Self::Optional { optional: value } => {
                value.read(page).map(is_set).or_else(|| value.is_left_out(page).then_some(false))
            }
            Self::Unless { unless } => Some(!is_one_of(&unless.read(page)?, &["1", "true"])),
            Self::Count { total, offset } => {
                let total = total.count(page)?;
                // A page that is the whole list may leave its offset out, as SCIM allows.
                let offset = offset.as_ref().filter(|_| rows != total);
                let rows_before = offset.map_or(Some(0), |offset| offset.rows_before(page))?;
                Some(total.saturating_sub(rows_before).checked_sub(rows)? > 0)
            }
        }
    }
}

impl fmt::Display for ReplyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(path) => write!(f, "`{path}`"),
            Self::Header { header } => write!(f, "the header `{header}`"),
            Self::Parameter { url, parameter } => write!(f, "the parameter `{parameter}` in {url}"),
        }
    }
}

fn is_one_of(value: &Json, words: &[&str]) -> bool {
    value.as_plain_text().is_some_and(|text| words.iter().any(|word| text.eq_ignore_ascii_case(word)))
}

/// The address in `<address>; rel="WANTED"`, among any other links.
fn link_to<'a>(wanted: &str, header: &'a str) -> Option<&'a str> {
    let is_wanted = |parameter: &str| {
        let Some((name, relations)) = parameter.split_once('=') else { return false };
        let mut relations = relations.split([' ', '"', ',']);
        name.trim().eq_ignore_ascii_case("rel") && relations.any(|relation| relation.eq_ignore_ascii_case(wanted))
    };
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_wanted)).map(|(address, _)| address)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM_0: &str = r#"{"total": ["n"], "offset": {"value": ["at"], "from": 0}}"#;
    const FROM_1: &str = r#"{"total": ["n"], "offset": {"value": ["at"], "from": 1}}"#;

    fn has_more(sign: &str, body: &str, link: &str) -> Option<bool> {
        let headers = Json::object((!link.is_empty()).then(|| ("link", Json::from(link))));
        let sign: MoreSign = serde_json::from_str(sign).unwrap();
        sign.has_more(Reply { body: &Json::parse(body).unwrap(), headers: &headers }, 2)
    }

    #[test]
    fn a_sign_says_whether_the_list_goes_on() {
        for (sign, body, link, expected) in [
            (r#"["more"]"#, r#"{"more": true}"#, "", Some(true)),
            (r#"["more"]"#, r#"{"more": "c2"}"#, "", Some(true)),
            (r#"["more"]"#, r#"{"more": {"id": 1}}"#, "", Some(true)),
            (r#"["more"]"#, r#"{"more": "false"}"#, "", Some(false)),
            (r#"["more"]"#, r#"{"more": null}"#, "", Some(false)),
            (r#"["more"]"#, "{}", "", None),
            (r#"{"optional": ["more"]}"#, "{}", "", Some(false)),
            (r#"{"optional": ["links", "next"]}"#, r#"{"links": {"self": "/1"}}"#, "", Some(false)),
            (r#"{"optional": ["links", "next"]}"#, r#"{"links": null}"#, "", Some(false)),
            (r#"{"optional": ["links", "next"]}"#, r#"{"links": []}"#, "", Some(false)),
            (r#"{"optional": ["links", "next"]}"#, r#"{"links": [{"next": "/2"}]}"#, "", None),
            (r#"{"optional": ["links", "next"]}"#, r#"{"links": "/2"}"#, "", None),
            (r#"{"unless": ["done"]}"#, r#"{"done": false}"#, "", Some(true)),
            (r#"{"unless": ["done"]}"#, r#"{"done": true}"#, "", Some(false)),
            (r#"{"unless": ["done"]}"#, r#"{"done": "False"}"#, "", Some(true)),
            (r#"{"unless": ["done"]}"#, r#"{"done": "no"}"#, "", Some(true)),
            (r#"{"unless": ["done"]}"#, "{}", "", None),
            (r#"{"total": ["n"]}"#, r#"{"n": 3}"#, "", Some(true)),
            (r#"{"total": ["n"]}"#, r#"{"n": 2}"#, "", Some(false)),
            (r#"{"total": ["n"]}"#, r#"{"n": 0}"#, "", None),
            (FROM_0, r#"{"n": 5, "at": 2}"#, "", Some(true)),
            (FROM_0, r#"{"n": "5", "at": "3"}"#, "", Some(false)),
            (FROM_0, r#"{"n": 5, "at": 4}"#, "", None),
            (FROM_1, r#"{"n": 3, "at": 1}"#, "", Some(true)),
            (FROM_1, r#"{"n": 3, "at": 2}"#, "", Some(false)),
            (FROM_1, r#"{"n": 3, "at": 0}"#, "", None),
            (FROM_1, r#"{"n": 2}"#, "", Some(false)),
            (r#"{"header": "X-Next"}"#, "{}", "", None),
            (r#"{"header": "Link"}"#, "{}", "", Some(false)),
            (r#"{"header": "Link"}"#, "{}", r#"</a?page=1>; rel="prev", </next>; rel=first"#, Some(false)),
            (r#"{"header": "Link"}"#, "{}", r#"</a?page=1>; rel="prev", </a?page=3>; REL="last next""#, Some(true)),
        ] {
            assert_eq!(has_more(sign, body, link), expected, "{sign} {body} {link}");
        }
    }

    #[test]
    fn an_xml_document_with_another_root_has_no_empty_list() {
        let list = ListPath::Optional { optional: "Bucket.Contents".parse().unwrap(), starts_at_root: true };
        for (body, rows) in [(r#"{"Bucket": {"Name": "a"}}"#, Some(0)), (r#"{"Error": {"Code": "Slow"}}"#, None)] {
            assert_eq!(list.items(&Json::parse(body).unwrap()).map(<[_]>::len), rows, "{body}");
        }
    }

    #[test]
    fn a_cursor_is_read_out_of_a_link_and_can_be_put_back() {
        let cursor: ReplyValue = serde_json::from_str(r#"{"url": {"header": "Link"}, "parameter": "after"}"#).unwrap();
        let link =
            r#"<https://a.example/?after=x>; rel="prev", <https://a.example/?n=1,2&after=a%2Bb#top>; rel="next""#;
        let mut headers = Json::object([("link", Json::from(link))]);
        assert_eq!(cursor.read(Reply { body: &Json::Null, headers: &headers }), Some("a+b".into()));

        cursor.write("c&d".into(), &mut Json::Null, &mut headers);
        assert_eq!(cursor.read(Reply { body: &Json::Null, headers: &headers }), Some("c&d".into()));
    }
}
