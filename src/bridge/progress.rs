//! This file turns the progress of a call into MCP's notifications, if the client has asked for them.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;

use crate::editor::Progress;

const INTERVAL: Duration = Duration::from_millis(100);

/// Notifies the client of the `latest` progress now and then. It never ends by itself.
pub async fn forward(
    context: &RequestContext<RoleServer>,
    latest: watch::Receiver<Option<Progress>>,
) {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    // MCP wants a number that only grows, so each stage or pass of the work counts on from the last.
    let (mut stage, mut before, mut sent) = (String::new(), 0, 0);
    loop {
        tokio::time::sleep(INTERVAL).await;
        let Some(Progress { message, done, total }) = latest.borrow().clone() else { continue };
        if message != stage || before + done < sent {
            (stage, before) = (message, sent);
        }
        if before + done > sent {
            sent = before + done;
            let notification = ProgressNotificationParam::new(token.clone(), sent as f64)
                .with_total((before + total) as f64)
                .with_message(&stage);
            _ = context.peer.notify_progress(notification).await;
        }
    }
}
