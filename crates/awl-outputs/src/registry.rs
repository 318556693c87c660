//! Every output. Adding one takes its file and a line here.

use awl_syntax::{Config, Toggle};

use crate::configured::{Configured, Handler};
use crate::outputs::*;

macro_rules! registry {
    ($($(#[$attribute:meta])* $field:ident: $key:literal => $output:ty,)*) => {
        #[derive(Clone, Debug, Config)]
        pub(crate) struct Enabled {
            $($(#[$attribute])* #[config(rename = $key)] pub(crate) $field: Toggle<Configured<$output>>,)*
        }

        impl Enabled {
            pub(crate) fn each(&self) -> Vec<(&'static str, &dyn Handler)> {
                [$(self.$field.get().map(|output| ($key, output as &dyn Handler)),)*].into_iter().flatten().collect()
            }

            pub(crate) fn each_mut(&mut self) -> Vec<&mut dyn Handler> {
                [$(self.$field.get_mut().map(|output| output as &mut dyn Handler),)*].into_iter().flatten().collect()
            }
        }
    };
}

registry! {
    /// Open issues.
    create_issue: "create-issue" => create_issue::CreateIssue,
    /// Comment on issues, pull requests and discussions.
    add_comment: "add-comment" => add_comment::AddComment,
    /// Add labels.
    add_labels: "add-labels" => add_labels::AddLabels,
    /// Say that nothing needed doing.
    #[config(default = on())]
    noop: "noop" => noop::Noop,
    /// Say that a tool was lacking.
    #[config(default = on(), alias = "report-missing-tool")]
    missing_tool: "missing-tool" => missing_tool::MissingTool,
    /// Say that information was lacking.
    #[config(default = on(), alias = "report-missing-data")]
    missing_data: "missing-data" => missing_data::MissingData,
    /// Say that the task could not be done, which fails the run.
    #[config(default = on())]
    report_incomplete: "report-incomplete" => report_incomplete::ReportIncomplete,
}

fn on<T: Default>() -> Toggle<T> {
    Toggle::On(T::default())
}

impl Enabled {
    /// Whether it is one of those that every workflow has.
    pub(crate) fn is_report(key: &str) -> bool {
        Self::default().each().iter().any(|(always, _)| *always == key)
    }

    /// Gives a workflow with no output of its own an issue to report in.
    pub(crate) fn add_default(&mut self, workflow_id: &str) {
        let own = create_issue::CreateIssue::named_after(workflow_id);
        self.create_issue = Toggle::On(Configured { own, ..Configured::default() });
    }
}
