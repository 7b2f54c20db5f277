//! The `loop` area: from an edit to a running board, and from the board back to the page.

mod builds;
mod trace;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tussock_system::{Service, repository};

use crate::report;

pub async fn run() -> Result<()> {
    let web = std::env::var("TUSSOCK_WEB");
    let web = web.unwrap_or_else(|_| repository().join("web/dist").display().to_string());
    let service = Service::start(&["--web", &web]).await?;
    builds::measure(&service).await?;
    report("loop.trace_events", trace::events_per_second().await?, "events/s");
    report("loop.page_kb", page_kilobytes(&service)?, "KB");
    Ok(())
}

fn page_kilobytes(service: &Service) -> Result<f64> {
    let mut script = Command::new(repository().join("scripts/web.sh"));
    let output = script.args(["page-kb", &service.url]).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "measuring the page failed");
    let printed = String::from_utf8(output.stdout)?;
    printed.trim().parse().with_context(|| format!("the page's size was given as {printed:?}"))
}
