//! This file is the MCP server. It answers the handshake and the list requests by itself, and
//! passes tool calls to Emacs.

use std::io::IsTerminal;
use std::sync::Arc;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::emacs_client::EmacsClient;
use super::transport::Stdio;
use super::{guidance, progress, resources};
use crate::tools::reply::Image;
use crate::tools::{self, Effect, Reply};

struct Server {
    emacs: Arc<EmacsClient>,
}

/// Serves standard input and output until the client closes them.
pub async fn serve(emacs: Arc<EmacsClient>) -> std::io::Result<()> {
    if std::io::stdin().is_terminal() {
        eprintln!("org-mcp is waiting for an MCP client on standard input; see org-mcp --help");
    }
    let early = emacs.clone();
    tokio::spawn(async move { early.warm_up().await });
    match (Server { emacs }).serve(Stdio::new()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(std::io::Error::other),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(std::io::Error::other(error)),
    }
}

/// Returns the content item that follows a page of raw text and holds its cursor.
pub fn cursor_item(cursor: &str) -> String {
    json!({"next_cursor": cursor}).to_string()
}

fn invalid_params(error: crate::error::Error) -> ErrorData {
    ErrorData::invalid_params(error.message.clone(), Some(tools::reply::failure(error)))
}

fn listing(tool: &tools::Tool) -> Tool {
    let hints = match tool.effect {
        Effect::Reads => ToolAnnotations::new().read_only(true),
        effect => ToolAnnotations::new().read_only(false).destructive(effect == Effect::Changes),
    };
    Tool::new(tool.name, tool.description, tool.schema.as_object().cloned().unwrap_or_default())
        .annotate(hints.open_world(false))
}

impl Server {
    async fn call(
        &self,
        tool: &str,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Reply {
        let (sender, latest) = tokio::sync::watch::channel(None);
        let report = |progress| _ = sender.send(Some(progress));
        tokio::select! {
            reply = self.emacs.call(tool, arguments, context.ct.cancelled(), report) => reply,
            () = progress::forward(context, latest) => unreachable!("progress is forwarded for ever"),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("org-mcp", crate::VERSION))
            .with_instructions(guidance::instructions(self.emacs.options.read_only))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let listing = |prompt: &guidance::Prompt| {
            let argument = PromptArgument::new(prompt.argument)
                .with_description(prompt.argument_description)
                .with_required(false);
            Prompt::new(prompt.name, Some(prompt.description), Some(vec![argument]))
        };
        Ok(ListPromptsResult::with_all_items(guidance::PROMPTS.iter().map(listing).collect()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let text = guidance::prompt(&request.name, &arguments, self.emacs.options.read_only)
            .map_err(invalid_params)?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let read_only = self.emacs.options.read_only;
        let offered = tools::all().iter().filter(|tool| tool.effect == Effect::Reads || !read_only);
        Ok(ListToolsResult::with_all_items(offered.map(listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        tools::named(&request.name).map_err(invalid_params)?;
        let arguments = request.arguments.unwrap_or_default().into();
        let result = match self.call(&request.name, arguments, &context).await {
            Reply::Json(value) => CallToolResult::structured(value),
            Reply::WithImages { result, images } => {
                let mut result = CallToolResult::structured(result);
                let block = |image: Image| ContentBlock::image(image.base64, image.media_type);
                result.content.extend(images.into_iter().map(block));
                result
            }
            Reply::Failure(value) => CallToolResult::structured_error(value),
            Reply::Text { text, next_cursor } => {
                let items = std::iter::once(text).chain(next_cursor.as_deref().map(cursor_item));
                CallToolResult::success(items.map(ContentBlock::text).collect())
            }
        };
        Ok(result.into())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let template = |[uri, name, description, media_type]: [&str; 4]| {
            let template = ResourceTemplate::new(uri, name);
            template.with_description(description).with_mime_type(media_type)
        };
        Ok(ListResourceTemplatesResult::with_all_items(resources::TEMPLATES.map(template).into()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let reply = match resources::call_for(&request.uri) {
            Ok((tool, arguments)) => self.call(tool, arguments, &context).await,
            Err(error) => error.into(),
        };
        let item = |text: String, media_type: &str| {
            ResourceContents::text(text, &request.uri).with_mime_type(media_type)
        };
        let contents = match reply {
            Reply::Json(value) | Reply::WithImages { result: value, .. } => {
                vec![item(value.to_string(), "application/json")]
            }
            Reply::Text { text, next_cursor } => {
                let cursor =
                    next_cursor.map(|cursor| item(cursor_item(&cursor), "application/json"));
                std::iter::once(item(text, "text/plain")).chain(cursor).collect()
            }
            Reply::Failure(value) => {
                let message = value["error"]["message"].as_str().unwrap_or_default().to_owned();
                return Err(match value["error"]["code"].as_str().unwrap_or_default() {
                    code if code.ends_with("_NOT_FOUND") => {
                        ErrorData::resource_not_found(message, Some(value))
                    }
                    "EMACS_UNAVAILABLE" | "INTERNAL_ERROR" => {
                        ErrorData::internal_error(message, Some(value))
                    }
                    _ => ErrorData::invalid_params(message, Some(value)),
                });
            }
        };
        Ok(ReadResourceResult::new(contents).into())
    }
}
