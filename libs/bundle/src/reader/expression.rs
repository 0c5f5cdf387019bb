//! The syntax of references and conditions. Names are not resolved here.

use remit_contract::language::condition::ComparisonOperator;
use remit_contract::language::reference::ReferenceStep;
use remit_types::field_path::PathStep;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::money::Money;
use remit_types::number::Number;

/// A dotted path from a name or a lookup call.
#[derive(Debug, PartialEq)]
pub(crate) struct PathExpr {
    /// The first name: an argument, an input, a binding, a lookup or a reserved word.
    pub(crate) name: String,
    /// What is passed in brackets. `None` if there are no brackets, so that it is no call.
    pub(crate) params: Option<Vec<PathExpr>>,
    pub(crate) steps: Vec<ReferenceStep>,
}

/// One side of a condition, or a limit, as it is written.
#[derive(Debug, PartialEq)]
pub(crate) enum OperandExpr {
    Path(PathExpr),
    Literal(Json),
    Money(Money),
}

type ParseResult<T> = Result<T, String>;

pub(crate) fn parse_path(text: &str) -> ParseResult<PathExpr> {
    parse_whole(text, |cursor| cursor.path(0))
}

pub(crate) fn parse_operand(text: &str) -> ParseResult<OperandExpr> {
    parse_whole(text, Cursor::operand)
}

pub(crate) fn parse_condition(text: &str) -> ParseResult<(OperandExpr, ComparisonOperator, OperandExpr)> {
    parse_whole(text, |cursor| Ok((cursor.operand()?, cursor.operator()?, cursor.operand()?)))
}

/// Runs `parse`, and requires that it leaves nothing of `text` over.
fn parse_whole<'a, T>(text: &'a str, parse: impl FnOnce(&mut Cursor<'a>) -> ParseResult<T>) -> ParseResult<T> {
    if text.len() > limits::EXPRESSION_BYTES {
        return Err(format!("it is over {} bytes long", limits::EXPRESSION_BYTES));
    }
    let mut cursor = Cursor(text.trim());
    let parsed = parse(&mut cursor)?;
    match cursor.0.trim_start() {
        "" => Ok(parsed),
        rest => Err(format!(
            "`{rest}` is left over. There is no arithmetic, `and` or `or`, and a fixed value goes in quotes or `one_of`"
        )),
    }
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn operand(&mut self) -> ParseResult<OperandExpr> {
        self.skip_spaces();
        if let Some(text) = self.quoted()? {
            return Ok(OperandExpr::Literal(Json::from(text)));
        }
        if self.0.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            return self.number();
        }
        let path = self.path(0)?;
        Ok(match path.name.parse() {
            Ok(value) if path.params.is_none() && path.steps.is_empty() => OperandExpr::Literal(Json::Bool(value)),
            _ => OperandExpr::Path(path),
        })
    }

    fn number(&mut self) -> ParseResult<OperandExpr> {
        let digits = self.take_while(|c| c.is_alphanumeric() || ".,_-+:".contains(c));
        let number = Number::parse(digits).ok_or_else(|| {
            format!("`{digits}` is not a number. Write digits and at most one point, such as `1200.50`, or quote it")
        })?;
        let mut ahead = Cursor(self.0.trim_start());
        match ahead.take_while(char::is_alphabetic) {
            code if code.len() == 3 && !matches!(code, "and" | "AND") => {
                self.0 = ahead.0;
                format!("{digits} {code}").parse().map(OperandExpr::Money).map_err(|error| error.to_string())
            }
            _ => Ok(OperandExpr::Literal(Json::Number(number))),
        }
    }

    fn operator(&mut self) -> ParseResult<ComparisonOperator> {
        self.skip_spaces();
        let symbols = self.take_while(|c| "=!<>".contains(c));
        let word = if symbols.is_empty() { self.take_while(is_name_char) } else { symbols };
        word.parse().map_err(|_| "a condition is `A OP B`, with one of ==, !=, <, <=, >, >= and in".to_owned())
    }

    fn path(&mut self, depth: usize) -> ParseResult<PathExpr> {
        if depth > limits::LOOKUP_DEPTH {
            return Err(format!("lookups nest at most {} deep", limits::LOOKUP_DEPTH));
        }
        let name = self.name()?.to_owned();
        let params = self.eat("(").then(|| self.params(depth)).transpose()?;
        let mut steps = Vec::new();
        while steps.last() != Some(&ReferenceStep::Keys) {
            if let Some((step, rest)) = PathStep::parse_brackets(self.0) {
                steps.push(step.into());
                self.0 = rest;
            } else if self.eat(".") {
                steps.push(self.field()?);
            } else {
                break;
            }
        }
        Ok(PathExpr { name, params, steps })
    }

    fn field(&mut self) -> ParseResult<ReferenceStep> {
        Ok(match self.quoted()? {
            Some(name) => ReferenceStep::Field(name.to_owned()),
            None => match self.name()? {
                "keys" => ReferenceStep::Keys,
                name => ReferenceStep::Field(name.to_owned()),
            },
        })
    }

    fn params(&mut self, depth: usize) -> ParseResult<Vec<PathExpr>> {
        let mut params = Vec::new();
        loop {
            self.skip_spaces();
            if self.eat(")") {
                return Ok(params);
            }
            if !params.is_empty() && !self.eat(",") {
                return Err("a `)` is missing. Inside `{ }` or `[ ]`, quote a reference that holds a comma".to_owned());
            }
            self.skip_spaces();
            params.push(self.path(depth + 1)?);
        }
    }

    fn name(&mut self) -> ParseResult<&'a str> {
        match (self.take_while(is_name_char), self.0) {
            ("", "") => Err("a name is missing at its end".to_owned()),
            ("", rest) => Err(format!("expected a name at `{rest}`")),
            (name, _) => Ok(name),
        }
    }

    /// There are no escapes: text that holds one kind of quote goes inside the other.
    fn quoted(&mut self) -> ParseResult<Option<&'a str>> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else { return Ok(None) };
        let (text, rest) = self.0.split_once(quote).ok_or_else(|| format!("a closing {quote} is missing"))?;
        self.0 = rest;
        Ok(Some(text))
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !wanted(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Skips `text` if it comes next, and says whether it did.
    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(text) else { return false };
        self.0 = rest;
        true
    }

    fn skip_spaces(&mut self) {
        self.0 = self.0.trim_start();
    }
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bare(name: &str) -> PathExpr {
        PathExpr { name: name.to_owned(), params: None, steps: Vec::new() }
    }

    #[test]
    fn a_path_has_calls_fields_items_and_keys() {
        let steps = vec![
            ReferenceStep::Field("items".into()),
            ReferenceStep::Each,
            ReferenceStep::Field("unit price".into()),
            ReferenceStep::Keys,
        ];
        let expected = PathExpr { name: "order".into(), params: Some(vec![bare("shop"), bare("order_id")]), steps };
        assert_eq!(parse_path(r#"order( shop,order_id ).items[]."unit price".keys"#), Ok(expected));
    }

    #[test]
    fn a_condition_compares_two_terms() {
        let money = OperandExpr::Money("600 GBP".parse().unwrap());
        assert_eq!(
            parse_condition("cost>=600 GBP"),
            Ok((OperandExpr::Path(bare("cost")), ComparisonOperator::AtLeast, money))
        );
        let text = OperandExpr::Literal(Json::from("a 'b'"));
        assert_eq!(
            parse_condition(r#""a 'b'" in index"#),
            Ok((text, ComparisonOperator::In, OperandExpr::Path(bare("index"))))
        );
    }

    #[test]
    fn anything_richer_is_refused() {
        for text in
            ["a = b", "a + 1 > b", "a > 1 and b > 2", "a > 1,000", "a >", "f(a > 1", "a == 'x", "a inside b", ""]
        {
            assert!(parse_condition(text).is_err(), "{text}");
        }
        assert!(parse_path("f(f(f(f(f(f(a))))))").is_err());
    }
}
