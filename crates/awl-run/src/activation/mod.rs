//! The activation stage.

use crate::{Conclusion, Error, Job};

pub(crate) async fn run(job: &Job) -> Result<Conclusion, Error> {
    Err(format!("this awl has no {} stage", job.stage).into())
}
