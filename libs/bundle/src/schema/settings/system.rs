//! One entry under `systems`: where it is, and how Remit authenticates to it.

use remit_config::signing::JwsAlgorithm;
use remit_types::money::Currency;
use remit_types::names::WorkloadId;
use remit_types::time::Period;

use super::signing::SignForm;
use crate::reader::typed::records::record;
use crate::reader::typed::{List, Map, ShortOrLong};
use crate::schema::secret::SecretForm;

record! {
    SystemForm {
        /// The base URL. `${NAME}` is read from the environment when a service starts.
        http: String,
        /// For a database: `postgres://..` or `sqlite:PATH`. Only the executor reads it.
        sql: String,
        /// The database's address for lookups, with a role that can only read.
        lookup_sql: String,
        /// For an MCP server: its URL.
        mcp: String,
        /// For an MCP server on stdio: the program that the executor runs, and its arguments.
        command: List<String>,
        /// That program's whole environment. `${NAME}` is read from the executor's.
        env: Map<String, String>,
        /// The token for tools. Only the executor reads it.
        bearer: SecretForm,
        /// Tokens that a grant may choose in place of `bearer`, by name.
        credentials: Map<String, SecretForm>,
        /// Where the executor gets tokens, in place of `bearer`.
        oauth: OauthClientForm,
        /// The SPIFFE ID of a system that embeds the guard. It is sent a permit with each call, over mutual TLS.
        guard: WorkloadId,
        /// For a gRPC service: the path of its descriptor set.
        protobuf: String,
        /// The token for lookups, which should be able only to read.
        lookup_bearer: SecretForm,
        /// Where the issuer and the resolver get tokens for lookups, in place of `lookup_bearer`.
        lookup_oauth: OauthClientForm,
        /// A user and a password for tools. Only the executor reads them.
        basic: BasicForm,
        /// The same for lookups, which should be able only to read.
        lookup_basic: BasicForm,
        /// How the requests of tools are signed. Only the executor reads the key.
        sign: SignForm,
        /// The same for lookups, with a key that should be able only to read.
        lookup_sign: SignForm,
        /// Allows `http://` to another machine, where a service mesh protects the connection.
        plain_http: bool,
        /// The egress proxy that it is reached through. The environment's proxy variables are never obeyed.
        proxy: ShortOrLong<String, ProxyForm>,
        /// A header that takes the token as it is, in place of `Authorization: Bearer`.
        auth_header: String,
        /// Headers for every request, such as an API version. Never a secret.
        headers: Map<String, String>,
        /// Certificates.
        tls: TlsForm,
        /// The decimal places of this system's minor units, for currencies in which it differs from ISO 4217.
        currency_digits: Map<Currency, u32>,
        /// How long one request may take. The default is `10s`.
        timeout: Period,
    }
}

record! {
    TlsForm {
        /// The path of a PEM file with the only authorities to trust. The default is the machine's own.
        ca: String,
        /// The path of a PEM file with authorities to trust beside the machine's own.
        extra_ca: String,
        /// The path of a PEM file with the client certificate and key for tools, or `svid` for the executor's own.
        identity: String,
        /// The same for lookups.
        lookup_identity: String,
    }
}

record! {
    OauthClientForm {
        /// The token endpoint.
        [required] token_url: String,
        /// `token_exchange` for the principal and the workload, or `client_credentials` for Remit itself.
        [required] grant: OauthGrant,
        /// Remit's id at that server.
        [required] client_id: String,
        /// A secret that is sent by HTTP Basic. With no secret and no key, the client certificate proves who Remit is.
        client_secret: SecretForm,
        /// A secret that is sent in the form, for a server that takes it only there.
        client_secret_post: SecretForm,
        /// A key that signs a JWT for each request, in place of a secret.
        private_key_jwt: PrivateKeyJwtForm,
        /// The resource indicator, or `none`. The default is the system's address.
        resource: String,
        /// The server's own name for the system. The default is `none`.
        audience: String,
        /// Under `lookup_oauth`: the scopes that lookups ask for.
        scopes: List<String>,
        /// For an MCP server: the scopes with which the executor opens a session and lists the tools.
        list_scopes: List<String>,
        /// The path of a PEM file with the only authorities to trust at the token endpoint.
        ca: String,
        /// The path of a PEM file with authorities to trust there beside the machine's own.
        extra_ca: String,
        /// The proxy for the token endpoint, or `none`. The default is the system's.
        proxy: ShortOrLong<String, ProxyForm>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OauthGrant {
    ClientCredentials,
    TokenExchange,
}

record! {
    PrivateKeyJwtForm {
        /// The private key, in PEM form. If its certificate is with it, the JWT has that one's thumbprint.
        [required] key: SecretForm,
        /// The `alg`, such as `RS256`.
        [required] algorithm: JwsAlgorithm,
        /// The `kid`.
        key_id: ShortOrLong<String, SecretForm>,
        /// The JWT's `aud`. The default is `token_url`.
        audience: String,
    }
}

record! {
    BasicForm {
        /// A name, or a secret for a system that takes its key as the user.
        [required] user: ShortOrLong<String, SecretForm>,
        /// Without it, the password is empty.
        password: SecretForm,
    }
}

record! {
    ProxyForm {
        /// Its address, such as `http://proxy.internal:3128`.
        [required] url: String,
        /// The user and password that it takes.
        basic: BasicForm,
        /// The path of a PEM file with the only authorities to trust for the proxy itself.
        ca: String,
        /// The path of a PEM file with authorities to trust for it beside the machine's own.
        extra_ca: String,
    }
}
