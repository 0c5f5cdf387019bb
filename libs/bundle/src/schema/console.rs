//! The parts of `remit.yaml` that are for people: logins and webhooks.

use remit_config::webhook::WebhookTopic;
use remit_types::names::{Role, Tenant};
use remit_types::time::Period;

use super::secret::SecretForm;
use crate::reader::typed::records::record;
use crate::reader::typed::{List, Map};

record! {
    LoginForm {
        /// Exactly what its ID tokens have as `iss`.
        [required] issuer: String,
        /// The console's id there.
        [required] client_id: String,
        /// Only the console reads it. Leave it out for a public client.
        client_secret: SecretForm,
        /// What to ask for beside `openid`. The default is `[email, profile]`.
        scopes: List<String>,
        /// The claim that says who somebody is. The default is `email`, which must be verified.
        name_claim: String,
        /// The claim that lists a person's groups. The default is `groups`.
        groups_claim: String,
        /// The roles of each group's members.
        groups: Map<String, GroupForm>,
        /// How long a login counts. The default is `1h`.
        lasts: Period,
    }
}

record! {
    GroupForm {
        /// Roles that approvals name. `operator` and `auditor` are built in.
        [required] roles: List<Role>,
        /// The only tenants in which those roles hold. The default is all of them.
        tenants: List<Tenant>,
    }
}

record! {
    WebhookForm {
        /// Where to post. `${NAME}` is read from the executor's environment.
        [required] url: String,
        /// `json` unless set.
        form: WebhookShape,
        /// The key that signs each post: `whsec_` and base64. `json` needs one.
        secret: SecretForm,
        /// What to post about. The default is everything.
        events: List<WebhookTopic>,
        /// The only tenants to post about. The default is all of them.
        tenants: List<Tenant>,
        /// How long an action is `unknown` before `still_unknown`. The default is `10m`.
        unknown_after: Period,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WebhookShape {
    Json,
    Slack,
}
