//! Tests the token against `docs/token.md`, and against the Biscuit library's own builder, signer and Datalog engine.

use std::collections::BTreeSet;
use std::time::Duration;

use biscuit_auth::builder::Term;
use biscuit_auth::macros::{authorizer, biscuit, block};
use biscuit_auth::{AuthorizerLimits, Biscuit, BlockBuilder};
use remit_types::digest::Digest;
use remit_types::names::ToolName;
use remit_types::time::{Period, Timestamp};

use super::check::{RequestFacts, cost_terms};
use super::encoding::decode;
use super::*;
use crate::keyring::Keyring;
use crate::keys::SigningKey;
use crate::service::Service;

const BROKER: Service = Service::CredentialBroker;

/// The claims of one action.
struct ClaimSet {
    authority: AuthorityClaim,
    tools: BTreeSet<ToolName>,
    proposed: ProposedClaim,
    resolved: ResolvedClaim,
    decided: DecidedClaim,
    voted: VotedClaim,
    credential: CredentialClaim,
}

fn key(service: Service) -> SigningKey {
    SigningKey::from_seed(&[service as u8 + 1; 32])
}

fn keyring() -> Keyring {
    Keyring::new("tests".to_owned(), Service::ALL.map(|service| (service, key(service).public()))).unwrap()
}

fn at(seconds: u32) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000) + Period::seconds(seconds)
}

fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

impl ClaimSet {
    /// Some names are also Biscuit's default symbols, or other strings of their block.
    fn new(cost: Option<&str>, scope: &str) -> Self {
        let workload = "spiffe://remit.local/agent";
        Self {
            authority: AuthorityClaim {
                task: parse(&format!("tsk_{:032x}", 1)),
                tenant: parse("zoo"),
                workload: parse(workload),
                principal: parse("admin"),
                expires_at: at(600),
                contract: Digest([1; 32]),
            },
            tools: ["pay", "write", "zoo", "tool", "now", "contract", "ask"].map(parse).into(),
            proposed: ProposedClaim {
                action: parse(&format!("act_{:032x}", 2)),
                proposal: Digest([2; 32]),
                proposer: parse(workload),
            },
            resolved: ResolvedClaim { call: Digest([3; 32]), resolution: Digest([3; 32]) },
            decided: DecidedClaim { action: Digest([4; 32]), cost: cost.map(parse), obligations: Digest([5; 32]) },
            voted: VotedClaim { votes: Digest([6; 32]), until: Timestamp::never() },
            credential: CredentialClaim {
                id: "crd_1".to_owned(),
                audience: parse("service"),
                tool: parse("pay"),
                scope: scope.to_owned(),
                executor: parse("spiffe://remit.local/remit/executor"),
                expires_at: at(30),
            },
        }
    }

    fn contract(&self) -> Vec<u8> {
        issue(&key(Service::ContractIssuer), &self.authority, &self.tools).unwrap()
    }

    fn token(&self) -> Vec<u8> {
        fn add<C: Claim>(token: &[u8], claim: &C) -> Vec<u8> {
            narrow(token, &key(C::SIGNER), claim).unwrap()
        }
        let token = add(&add(&self.contract(), &self.proposed), &self.resolved);
        add(&add(&add(&token, &self.decided), &self.voted), &self.credential)
    }

    fn request(&self) -> RequestFacts<'_> {
        RequestFacts {
            workload: &self.authority.workload,
            action: &self.proposed.action,
            proposal: self.proposed.proposal,
            call: self.resolved.call,
            action_digest: self.decided.action,
            cost: self.decided.cost,
            audience: &self.credential.audience,
            tool: &self.credential.tool,
            scope: self.credential.scope.clone(),
            executor: &self.credential.executor,
            now: at(0),
        }
    }

    fn library_contract(&self) -> Biscuit {
        let issuer = key(Service::ContractIssuer);
        let builder = biscuit!(
            r#"contract({task}, {tenant}, {workload}, {principal}, {expires}, {digest});
               check if request_workload({workload});
               check if request_tool($tool), {tools}.contains($tool);
               check if now_ms($now), $now < {expires};"#,
            task = self.authority.task.as_str(),
            tenant = self.authority.tenant.as_str(),
            workload = self.authority.workload.as_str(),
            principal = self.authority.principal.as_str(),
            expires = self.authority.expires_at.millis(),
            digest = self.authority.contract.to_string(),
            tools = self.tools.iter().map(|tool| Term::from(tool.as_str())).collect::<BTreeSet<_>>(),
        );
        builder.root_key_id(issuer.public().short_id()).build(&issuer.for_biscuit().unwrap()).unwrap()
    }

    fn library_blocks(&self) -> [BlockBuilder; 5] {
        let (currency, ceiling) = cost_terms(self.decided.cost);
        [
            block!(
                r#"proposed({action}, {proposal}, {proposer});
                   check if request_action({action});
                   check if request_proposal({proposal});
                   check if request_workload({proposer});"#,
                action = self.proposed.action.as_str(),
                proposal = self.proposed.proposal.to_string(),
                proposer = self.proposed.proposer.as_str(),
            ),
            block!(
                "resolved({call}, {resolution}); check if request_call({call});",
                call = self.resolved.call.to_string(),
                resolution = self.resolved.resolution.to_string(),
            ),
            block!(
                r#"decided({action}, {cost}, {provisos});
                   check if request_digest({action});
                   check if request_cost({currency}, $minor_units), $minor_units <= {ceiling};"#,
                action = self.decided.action.to_string(),
                cost = self.decided.cost.map(|cost| cost.to_string()).unwrap_or_default(),
                provisos = self.decided.obligations.to_string(),
            ),
            block!(
                "voted({votes}, {until}); check if now_ms($now), $now < {until};",
                votes = self.voted.votes.to_string(),
                until = self.voted.until.millis(),
            ),
            block!(
                r#"credential({id}, {audience}, {tool}, {scope}, {executor}, {expires});
                   check if request_audience({audience});
                   check if request_tool({tool});
                   check if request_scope({scope});
                   check if request_executor({executor});
                   check if now_ms($now), $now < {expires};"#,
                id = self.credential.id.as_str(),
                audience = self.credential.audience.as_str(),
                tool = self.credential.tool.as_str(),
                scope = self.credential.scope.as_str(),
                executor = self.credential.executor.as_str(),
                expires = self.credential.expires_at.millis(),
            ),
        ]
    }
}

fn library_append(token: &Biscuit, block: BlockBuilder) -> Biscuit {
    let key = key(Service::ALL[token.block_count()]).for_biscuit().unwrap();
    let block = token.third_party_request().unwrap().create_block(&key.private(), block).unwrap();
    token.append_third_party(key.public(), block).unwrap()
}

fn library_parse(token: &[u8]) -> Biscuit {
    Biscuit::from(token, key(Service::ContractIssuer).public().for_biscuit().unwrap()).unwrap()
}

fn datalog_allows(token: &[u8], request: &RequestFacts<'_>) -> bool {
    let (currency, minor_units) = cost_terms(request.cost);
    let facts = authorizer!(
        r#"request_workload({workload}); request_action({id}); request_proposal({proposal});
           request_call({call}); request_digest({digest}); request_cost({currency}, {minor_units});
           request_tool({tool}); request_audience({audience}); request_scope({scope});
           request_executor({executor}); now_ms({now}); allow if true;"#,
        workload = request.workload.as_str(),
        id = request.action.as_str(),
        proposal = request.proposal.to_string(),
        call = request.call.to_string(),
        digest = request.action_digest.to_string(),
        tool = request.tool.as_str(),
        audience = request.audience.as_str(),
        scope = request.scope.as_str(),
        executor = request.executor.as_str(),
        now = request.now.millis(),
    );
    let limits = AuthorizerLimits { max_time: Duration::from_secs(30), ..AuthorizerLimits::default() };
    facts.set_limits(limits).build(&library_parse(token)).unwrap().authorize().is_ok()
}

#[test]
fn each_block_has_the_bytes_that_the_library_gives_its_datalog() {
    let mut no_tools = ClaimSet::new(Some("5 JPY"), "");
    no_tools.tools.clear();
    for claims in [ClaimSet::new(Some("240.00 GBP"), "pay read"), ClaimSet::new(None, ""), no_tools] {
        let blocks = claims.library_blocks().into_iter();
        let theirs = blocks.fold(claims.library_contract(), |token, block| library_append(&token, block));
        let theirs = theirs.to_vec().unwrap();
        let contents = |token: &[u8]| {
            let token = decode(token).unwrap();
            Vec::from_iter(
                [token.authority].into_iter().chain(token.blocks).map(|signed| (signed.block, signed.version)),
            )
        };
        assert_eq!(contents(&claims.token()), contents(&theirs));

        let chain = VerifiedChain::verify(&theirs, &keyring(), BROKER).unwrap();
        assert_eq!(chain.authority(), &claims.authority);
        assert_eq!(chain.proposed(), Some(&claims.proposed));
        assert_eq!(chain.resolved(), Some(&claims.resolved));
        assert_eq!(chain.decided(), Some(&claims.decided));
        assert_eq!(chain.voted(), Some(&claims.voted));
        assert_eq!(chain.credential(), Some(&claims.credential));
    }
}

#[test]
fn a_stage_signs_what_the_library_would() {
    let claims = ClaimSet::new(None, "");
    let contract = claims.contract();
    let [block, ..] = claims.library_blocks();
    let theirs = library_append(&library_parse(&contract), block).to_vec().unwrap();
    let ours = narrow(&contract, &key(Service::ProposerIntake), &claims.proposed).unwrap();
    let signature = |token: &[u8]| decode(token).unwrap().blocks.remove(0).external_signature.unwrap();
    assert_eq!(signature(&ours), signature(&theirs));
}

#[test]
fn a_sealed_token_verifies_takes_no_more_and_allows_nothing_again() {
    let claims = ClaimSet::new(None, "");
    let permit = Permit {
        audience: parse("service"),
        operation: parse("pay"),
        request: Digest([7; 32]),
        headers: vec!["content-type".to_owned(), "idempotency-key".to_owned()],
        idempotency_key: Some("k".to_owned()),
        expires_at: at(7),
    };
    let chain = VerifiedChain::verify(&claims.token(), &keyring(), BROKER).unwrap();
    let sealed = from_text(&chain.seal(&key(Service::Executor), &permit).unwrap());
    assert!(library_parse(&sealed).append(BlockBuilder::new()).is_err());
    let chain = VerifiedChain::verify(&sealed, &keyring(), Service::Executor).unwrap();
    assert_eq!(chain.permit(), Some(&permit));
    assert!(!chain.permits(&claims.request()));
}

#[test]
fn the_checks_allow_what_the_datalog_engine_allows() {
    let other = ClaimSet::new(None, "");
    let other_action = parse(&format!("act_{:032x}", 9));
    let other_system = parse("bank");
    let other_tool = parse("ask");
    let claims = ClaimSet::new(Some("240.00 GBP"), "pay");
    let good = || claims.request();
    let wrong = [
        RequestFacts { workload: &other.credential.executor, ..good() },
        RequestFacts { action: &other_action, ..good() },
        RequestFacts { proposal: Digest([9; 32]), ..good() },
        RequestFacts { call: Digest([9; 32]), ..good() },
        RequestFacts { action_digest: Digest([9; 32]), ..good() },
        RequestFacts { cost: Some(parse("240.01 GBP")), ..good() },
        RequestFacts { cost: Some(parse("240.00 EUR")), ..good() },
        RequestFacts { cost: None, ..good() },
        RequestFacts { audience: &other_system, ..good() },
        RequestFacts { tool: &other_tool, ..good() },
        RequestFacts { scope: "pay admin".to_owned(), ..good() },
        RequestFacts { executor: &other.authority.workload, ..good() },
        RequestFacts { now: at(30), ..good() },
    ];
    let verdicts = |claims: &ClaimSet, request: &RequestFacts<'_>| {
        let token = claims.token();
        [VerifiedChain::verify(&token, &keyring(), BROKER).unwrap().permits(request), datalog_allows(&token, request)]
    };
    assert_eq!(verdicts(&claims, &good()), [true; 2]);
    assert_eq!(verdicts(&other, &other.request()), [true; 2]);
    for request in wrong {
        assert_eq!(verdicts(&claims, &request), [false; 2], "{request:?}");
    }

    // Each of these is refused by one block alone.
    let narrowings: [fn(&mut ClaimSet); 5] = [
        |claims| claims.tools.retain(|tool| tool.as_str() != "pay"),
        |claims| claims.authority.expires_at = at(0),
        |claims| claims.authority.workload = parse("spiffe://remit.local/other"),
        |claims| claims.proposed.proposer = parse("spiffe://remit.local/other"),
        |claims| claims.voted.until = at(0),
    ];
    for narrow in narrowings {
        let mut narrowed = ClaimSet::new(Some("240.00 GBP"), "pay");
        narrow(&mut narrowed);
        assert_eq!(verdicts(&narrowed, &good()), [false; 2]);
    }

    // A guard reads the cost as what was charged, so a lower one is refused too.
    assert_eq!(verdicts(&claims, &RequestFacts { cost: Some(parse("1.00 GBP")), ..good() }), [false, true]);
}

#[test]
fn a_block_with_more_or_less_than_its_claim_and_checks_is_refused() {
    let claims = ClaimSet::new(None, "");
    let [own, ..] = claims.library_blocks();
    let mut unchecked = own.clone();
    unchecked.checks.pop();
    let additions = ["extra(1);", "extra($a) <- now_ms($a);", "check if now_ms($a);"];
    let changed = additions.map(|code| own.clone().code(code).unwrap()).into_iter().chain([unchecked]);
    for block in changed {
        let token = library_append(&claims.library_contract(), block).to_vec().unwrap();
        let refusal = VerifiedChain::verify(&token, &keyring(), Service::ProposerIntake).unwrap_err();
        assert!(matches!(refusal, ChainError::Claim(Service::ProposerIntake)), "{refusal}");
    }

    let issuer = key(Service::ContractIssuer);
    let source = claims.library_contract().print_block_source(0).unwrap();
    let verify = |source: &str| {
        let builder = Biscuit::builder().code(source).unwrap().root_key_id(issuer.public().short_id());
        let token = builder.build(&issuer.for_biscuit().unwrap()).unwrap().to_vec().unwrap();
        VerifiedChain::verify(&token, &keyring(), Service::ContractIssuer)
    };
    assert!(verify(&source).is_ok());
    assert!(matches!(verify(&format!("{source} check if false;")), Err(ChainError::Claim(Service::ContractIssuer))));
}

#[test]
fn a_cache_saves_parsing_and_can_stand_in_for_no_other_block_or_signature() {
    let cache = AuthorityCache::for_tasks();
    let verify = |token: &[u8]| VerifiedChain::verify_cached(token, &keyring(), BROKER, &cache);
    let mut claims = ClaimSet::new(None, "");
    let first = verify(&claims.token()).unwrap();
    let second = verify(&claims.token()).unwrap();
    assert!(std::ptr::eq(first.authority(), second.authority()));

    let mut forged = decode(&claims.token()).unwrap();
    forged.authority.signature[0] ^= 1;
    assert!(matches!(verify(&biscuit_prost::Message::encode_to_vec(&forged)), Err(ChainError::Biscuit(_))));

    // The cache has the first block under the digest of the second.
    let block_digest = |claims: &ClaimSet| AuthorityBlock::digest_of(&decode(&claims.token()).unwrap().authority.block);
    let first_block = cache.get(&block_digest(&claims)).unwrap();
    claims.authority.tenant = parse("other");
    cache.insert(block_digest(&claims), first_block, 1);
    assert_eq!(verify(&claims.token()).unwrap().authority(), &claims.authority);
}

/// What verifying comes to, in a form that can be compared.
#[derive(Debug, PartialEq)]
enum ChainCheck {
    Yes,
    TooLarge,
    WrongSigners,
    Unsealed,
    WrongClaim,
    Broken,
}

fn verified(token: &[u8], keyring: &Keyring, last: Service) -> ChainCheck {
    match VerifiedChain::verify(token, keyring, last) {
        Ok(_) => ChainCheck::Yes,
        Err(ChainError::TooLarge) => ChainCheck::TooLarge,
        Err(ChainError::Signers(_)) => ChainCheck::WrongSigners,
        Err(ChainError::Unsealed) => ChainCheck::Unsealed,
        Err(ChainError::Claim(_)) => ChainCheck::WrongClaim,
        Err(ChainError::Biscuit(_)) => ChainCheck::Broken,
    }
}

fn permit() -> Permit {
    Permit {
        audience: parse("service"),
        operation: parse("pay"),
        request: Digest([7; 32]),
        headers: Vec::new(),
        idempotency_key: None,
        expires_at: at(7),
    }
}

/// The token as each service up to the broker passes it on.
fn token_at_each_stage(claims: &ClaimSet) -> [Vec<u8>; 6] {
    let issued = claims.contract();
    let proposed = narrow(&issued, &key(Service::ProposerIntake), &claims.proposed).unwrap();
    let resolved = narrow(&proposed, &key(Service::StateResolver), &claims.resolved).unwrap();
    let decided = narrow(&resolved, &key(Service::PolicyEvaluator), &claims.decided).unwrap();
    let voted = narrow(&decided, &key(Service::Approval), &claims.voted).unwrap();
    let brokered = narrow(&voted, &key(BROKER), &claims.credential).unwrap();
    [issued, proposed, resolved, decided, voted, brokered]
}

#[test]
fn a_token_verifies_only_as_far_as_it_has_come_and_allows_nothing_before_the_broker() {
    let claims = ClaimSet::new(None, "");
    for (token, signer) in token_at_each_stage(&claims).iter().zip(Service::ALL) {
        for last in Service::ALL {
            let expected = if last == signer { ChainCheck::Yes } else { ChainCheck::WrongSigners };
            assert_eq!(verified(token, &keyring(), last), expected, "signed up to {signer}, checked up to {last}");
        }
        let chain = VerifiedChain::verify(token, &keyring(), signer).unwrap();
        assert_eq!(chain.permits(&claims.request()), signer == BROKER, "signed up to {signer}");
    }
}

#[test]
fn no_service_can_sign_the_block_of_another() {
    let token = ClaimSet::new(None, "").token();
    for (index, first) in Service::ALL.into_iter().enumerate() {
        for second in Service::ALL.into_iter().skip(index + 1) {
            let mut keys = Service::ALL.map(|service| key(service).public());
            keys.swap(first as usize, second as usize);
            let swapped = Keyring::new("tests".to_owned(), Service::ALL.into_iter().zip(keys)).unwrap();
            assert_eq!(verified(&token, &swapped, BROKER), ChainCheck::WrongSigners, "{first} and {second}");
        }
    }
}

#[test]
fn a_token_that_was_changed_after_signing_is_refused() {
    type Change = fn(&mut biscuit_auth::format::schema::Biscuit);
    fn block_of_another_token(index: usize) -> biscuit_auth::format::schema::SignedBlock {
        decode(&ClaimSet::new(None, "").token()).unwrap().blocks.remove(index)
    }

    let cases: &[(&str, Change, ChainCheck)] = &[
        ("unchanged", |_| {}, ChainCheck::Yes),
        ("a block is dropped", |token| token.blocks.truncate(4), ChainCheck::WrongSigners),
        ("a block is repeated", |token| token.blocks.push(token.blocks[4].clone()), ChainCheck::WrongSigners),
        ("two blocks change places", |token| token.blocks.swap(1, 2), ChainCheck::WrongSigners),
        ("a block names no signer", |token| token.blocks[3].external_signature = None, ChainCheck::WrongSigners),
        ("no issuer is named", |token| token.root_key_id = None, ChainCheck::WrongSigners),
        ("the contract is edited", |token| token.authority.block[5] ^= 1, ChainCheck::Broken),
        ("a claim is edited", |token| token.blocks[2].block[5] ^= 1, ChainCheck::Broken),
        ("a signature is edited", |token| token.blocks[4].signature[0] ^= 1, ChainCheck::Broken),
        ("a block is from another token", |token| token.blocks[3] = block_of_another_token(3), ChainCheck::Broken),
        ("the proof is dropped", |token| token.proof.content = None, ChainCheck::Broken),
    ];
    for (name, change, expected) in cases {
        let mut token = decode(&ClaimSet::new(None, "").token()).unwrap();
        change(&mut token);
        assert_eq!(&verified(&biscuit_prost::Message::encode_to_vec(&token), &keyring(), BROKER), expected, "{name}");
    }
}

#[test]
fn what_is_no_finished_token_is_refused() {
    let unsealed = narrow(&ClaimSet::new(None, "").token(), &key(Service::Executor), &permit()).unwrap();
    let cases = [
        ("no bytes", Vec::new(), ChainCheck::Broken),
        ("text that is not base64", from_text("not base64!"), ChainCheck::Broken),
        ("64 KiB of nothing", vec![0; 65_536], ChainCheck::Broken),
        ("one byte more", vec![0; 65_537], ChainCheck::TooLarge),
        ("a permit with no seal", unsealed, ChainCheck::Unsealed),
    ];
    for (name, token, expected) in cases {
        assert_eq!(verified(&token, &keyring(), Service::Executor), expected, "{name}");
    }
}

#[test]
fn a_request_digest_is_of_the_bytes_that_the_manual_gives() {
    use sha2::{Digest as _, Sha256};

    let post = WireRequest {
        method: "POST",
        target: "/payments?a=1",
        headers: vec![("content-type", b"application/json"), ("idempotency-key", b"k")],
        body: b"{}",
    };
    let get = WireRequest { method: "GET", target: "/", headers: Vec::new(), body: b"" };
    let repeated = WireRequest { method: "GET", target: "/", headers: vec![("a", b"2"), ("a", b"1")], body: b"" };
    let cases = [
        (post, "POST /payments?a=1\ncontent-type: application/json\nidempotency-key: k\n\n{}"),
        (get, "GET /\n\n"),
        (repeated, "GET /\na: 2\na: 1\n\n"),
    ];
    for (request, bytes) in cases {
        assert_eq!(request.digest(), Digest(Sha256::digest(bytes).into()), "{bytes:?}");
    }
}
