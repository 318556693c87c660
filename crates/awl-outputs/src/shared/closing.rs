//! The comment that goes with closing something.

use awl_syntax::{Config, Setting};

use crate::body::Body;
use crate::check::Check;
use crate::failure::{Failure, Refusal};
use crate::tool::ToolSpec;
use crate::write::{Place, Writer};

#[derive(Clone, Debug, Config)]
pub(crate) struct Farewell {
    /// `false` closes with no comment.
    #[config(default = Setting::new(true))]
    allow_body: Setting<bool>,
}

impl Farewell {
    pub(crate) fn describe(&self, tool: &mut ToolSpec) {
        if !*self.allow_body {
            tool.hide("body");
        }
    }

    pub(crate) fn check(&self, body: Option<&str>, check: &mut Check<'_>) -> Result<Option<Body>, Refusal> {
        if !*self.allow_body && body.is_some() {
            check.note("this workflow closes with no comment, so `body` is left out");
        }
        check.optional_body("body", body.filter(|_| *self.allow_body))
    }
}

impl Writer<'_> {
    /// Posts the agent's comment, if there is one, under this write's key.
    pub(crate) async fn say(&self, place: &Place<'_>, body: Option<&Body>) -> Result<(), Failure> {
        match body {
            Some(body) => self.comment(place, &self.key, &self.publish(body, &[])).await.map(drop),
            None => Ok(()),
        }
    }
}
