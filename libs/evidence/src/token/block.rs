//! A block's content, in Biscuit's encoding.
//!
//! A verifier reads a block's fact, writes the block that this claim should have, and requires the very same bytes. So
//! no token can bring a second fact, a rule or a check of its own making, and no Datalog engine ever runs on one.

use std::collections::BTreeSet;
use std::str::FromStr;

use biscuit_auth::datalog::SymbolTable;
use biscuit_auth::format::schema::{self, op, op_binary, term};
use biscuit_prost::Message;
use remit_types::names::ToolName;
use remit_types::time::Timestamp;

use super::check::{TokenCheck, cost_terms};

/// The lowest Datalog version that each kind of block can have, which is what Biscuit's own builder gives it.
pub(super) const AUTHORITY_VERSION: u32 = 3;
pub(super) const THIRD_PARTY_VERSION: u32 = 5;
/// Lower indexes are those of Biscuit's default symbols.
const FIRST_OWN_SYMBOL: u64 = 1024;

/// One fact, and the checks that confine a token to it.
#[derive(Debug)]
pub struct TokenBlock<'a> {
    pub(super) name: &'static str,
    pub(super) terms: Vec<FactTerm>,
    pub(super) checks: Vec<TokenCheck<'a>>,
}

#[derive(Debug)]
pub(super) enum FactTerm {
    Text(String),
    Time(Timestamp),
}

/// The terms of a block's fact, to be read in order.
#[derive(Debug)]
pub struct FactReader {
    block: schema::Block,
    defaults: SymbolTable,
    next: usize,
}

/// The strings of a block that is being written, in the order of their first use.
struct Symbols {
    defaults: SymbolTable,
    own: Vec<String>,
}

impl FactTerm {
    pub(super) fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }
}

impl TokenBlock<'_> {
    pub(super) fn to_message(&self, version: u32) -> schema::Block {
        let mut symbols = Symbols { defaults: SymbolTable::new(), own: Vec::new() };
        let name = symbols.index_of(self.name);
        let terms = self.terms.iter().map(|term| match term {
            FactTerm::Text(text) => symbols.text(text),
            FactTerm::Time(time) => integer(time.millis()),
        });
        let facts = vec![schema::Fact { predicate: schema::Predicate { name, terms: terms.collect() } }];
        let checks = self.checks.iter().map(|check| symbols.check(*check)).collect();
        schema::Block { symbols: symbols.own, version: Some(version), facts, checks, ..schema::Block::default() }
    }

    pub(super) fn encode(&self, version: u32) -> Vec<u8> {
        self.to_message(version).encode_to_vec()
    }
}

impl Symbols {
    fn check(&mut self, check: TokenCheck<'_>) -> schema::Check {
        let head = schema::Predicate { name: self.index_of("query"), terms: Vec::new() };
        let (body, comparison) = match check {
            TokenCheck::Workload(workload) => (self.fact_of("request_workload", workload.as_str()), None),
            TokenCheck::Action(action) => (self.fact_of("request_action", action.as_str()), None),
            TokenCheck::Proposal(digest) => (self.fact_of("request_proposal", &digest.to_string()), None),
            TokenCheck::Call(digest) => (self.fact_of("request_call", &digest.to_string()), None),
            TokenCheck::ActionDigest(digest) => (self.fact_of("request_digest", &digest.to_string()), None),
            TokenCheck::Audience(system) => (self.fact_of("request_audience", system.as_str()), None),
            TokenCheck::Tool(tool) => (self.fact_of("request_tool", tool.as_str()), None),
            TokenCheck::Scope(scope) => (self.fact_of("request_scope", scope), None),
            TokenCheck::Executor(executor) => (self.fact_of("request_executor", executor.as_str()), None),
            TokenCheck::RequestBytes(digest) => (self.fact_of("request_bytes", &digest.to_string()), None),
            TokenCheck::ToolIn(tools) => {
                let name = self.index_of("request_tool");
                let tool = self.variable("tool");
                let body = schema::Predicate { name, terms: vec![tool.clone()] };
                (body, Some(compare(self.set(tools), op_binary::Kind::Contains, tool)))
            }
            TokenCheck::CostAtMost(ceiling) => {
                let (currency, max_minor_units) = cost_terms(ceiling);
                let mut body = self.fact_of("request_cost", &currency);
                let minor_units = self.variable("minor_units");
                body.terms.push(minor_units.clone());
                (body, Some(compare(minor_units, op_binary::Kind::LessOrEqual, integer(max_minor_units))))
            }
            TokenCheck::Before(end) => {
                let name = self.index_of("now_ms");
                let now = self.variable("now");
                let body = schema::Predicate { name, terms: vec![now.clone()] };
                (body, Some(compare(now, op_binary::Kind::LessThan, integer(end.millis()))))
            }
        };
        let query = schema::Rule { head, body: vec![body], expressions: Vec::from_iter(comparison), scope: Vec::new() };
        schema::Check { queries: vec![query], kind: None }
    }

    fn fact_of(&mut self, name: &str, text: &str) -> schema::Predicate {
        schema::Predicate { name: self.index_of(name), terms: vec![self.text(text)] }
    }

    fn text(&mut self, text: &str) -> schema::Term {
        term_of(term::Content::String(self.index_of(text)))
    }

    fn variable(&mut self, name: &str) -> schema::Term {
        term_of(term::Content::Variable(self.index_of(name).try_into().unwrap_or(u32::MAX)))
    }

    fn set(&mut self, tools: &BTreeSet<ToolName>) -> schema::Term {
        // No two tools are the same, so none need be looked for among the others.
        let earlier = self.own.len();
        let indexes = BTreeSet::from_iter(tools.iter().map(|tool| self.index_among(earlier, tool.as_str())));
        let set = indexes.into_iter().map(|index| term_of(term::Content::String(index))).collect();
        term_of(term::Content::Set(schema::TermSet { set }))
    }

    fn index_of(&mut self, text: &str) -> u64 {
        self.index_among(self.own.len(), text)
    }

    /// Adds `text`, unless it is a default symbol or among the `first` of the block's own.
    fn index_among(&mut self, first: usize, text: &str) -> u64 {
        self.defaults.get(text).unwrap_or_else(|| {
            let position = self.own.iter().take(first).position(|known| known == text).unwrap_or_else(|| {
                self.own.push(text.to_owned());
                self.own.len() - 1
            });
            FIRST_OWN_SYMBOL + position as u64
        })
    }
}

impl FactReader {
    pub(super) fn of(block: &[u8]) -> Option<Self> {
        Some(Self { block: schema::Block::decode(block).ok()?, defaults: SymbolTable::new(), next: 0 })
    }

    pub(super) fn text(&mut self) -> Option<&str> {
        let index = self.advance();
        self.text_of(self.term(index)?)
    }

    pub(super) fn parse<T: FromStr>(&mut self) -> Option<T> {
        self.text()?.parse().ok()
    }

    pub(super) fn time(&mut self) -> Option<Timestamp> {
        let index = self.advance();
        let term::Content::Integer(millis) = self.term(index)?.content.as_ref()? else { return None };
        Some(Timestamp::from_millis(*millis))
    }

    /// The tools of the block's [`TokenCheck::ToolIn`].
    pub(super) fn tools(&self) -> Option<BTreeSet<ToolName>> {
        let expressions = self.block.checks.iter().flat_map(|check| &check.queries).flat_map(|rule| &rule.expressions);
        let tools = expressions.flat_map(|expression| &expression.ops).find_map(|op| match &op.content {
            Some(op::Content::Value(schema::Term { content: Some(term::Content::Set(tools)) })) => Some(&tools.set),
            _ => None,
        });
        tools?.iter().map(|tool| self.text_of(tool)?.parse().ok()).collect()
    }

    fn advance(&mut self) -> usize {
        self.next += 1;
        self.next - 1
    }

    fn term(&self, index: usize) -> Option<&schema::Term> {
        self.block.facts.first()?.predicate.terms.get(index)
    }

    fn text_of(&self, term: &schema::Term) -> Option<&str> {
        let term::Content::String(index) = term.content.as_ref()? else { return None };
        match index.checked_sub(FIRST_OWN_SYMBOL) {
            Some(position) => self.block.symbols.get(usize::try_from(position).ok()?).map(String::as_str),
            None => self.defaults.get_symbol(*index),
        }
    }
}

fn compare(left: schema::Term, kind: op_binary::Kind, right: schema::Term) -> schema::Expression {
    let operator = op::Content::Binary(schema::OpBinary { kind: kind.into(), ffi_name: None });
    let postfix = [op::Content::Value(left), op::Content::Value(right), operator];
    schema::Expression { ops: postfix.map(|content| schema::Op { content: Some(content) }).into() }
}

fn integer(value: i64) -> schema::Term {
    term_of(term::Content::Integer(value))
}

fn term_of(content: term::Content) -> schema::Term {
    schema::Term { content: Some(content) }
}
