//! MCP, in every revision that rmcp knows.

use std::sync::Arc;

use axum::serve::Listener;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientJsonRpcMessage, ContentBlock,
    GetPromptRequestParams, GetPromptResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig, ServerJsonRpcMessage, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Mutex, mpsc};

use super::sockets::PrivateListener;
use super::{COMMAND_LINE_KEY, FOLDER_KEY, lines};
use crate::api::jobs::Outcome;
use crate::api::{AZURE_TOOLS, Answer, Api, COMMANDS, Caller, Effect, Handler};
use crate::error::{Error, to_json};
use crate::names;

const INSTRUCTIONS: &str = "Prefer search_code to grep when you do not know the exact text or file: it ranks by meaning, \
    puts definitions first and always sees your latest saves. Use grep for exact strings or every occurrence. \
    Before changing a function, explore_code shows its callers. Before using a library, search_docs gives its API at the locked version. gather_context asks all of these at once. \
    `repo` defaults to the current project; no set-up call is needed.";

#[derive(Clone)]
pub struct Server {
    pub api: Api,
    pub caller: Caller,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        // We have no prompts or resources, but the conformance suite expects their lists, which are empty.
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build())
            .with_server_info(Implementation::new("wellread", crate::VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.api.tools().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let over_http =
            context.extensions.get::<axum::http::request::Parts>().and_then(|parts| parts.extensions.get::<Caller>());
        let mut caller = over_http.unwrap_or(&self.caller).clone();
        let meta = |key: &str| context.meta.get(key).filter(|_| !caller.is_over_tcp);
        let commands = COMMANDS.iter().chain(AZURE_TOOLS.iter()).filter(|_| meta(COMMAND_LINE_KEY).is_some());
        let Some(handler) = self.api.tools().chain(commands).find(|handler| handler.name == request.name) else {
            let error =
                names::not_found("tool", &request.name, &self.api.tools().map(|tool| tool.name).collect::<Vec<_>>());
            return Err(ErrorData::invalid_params(error.message.clone(), Some(to_json(error))));
        };
        if let Some(folder) = meta(FOLDER_KEY) {
            caller.folder = folder.as_str().map(Into::into);
        }
        let api = self.api.for_caller(caller);
        // A result that nobody is left to receive must not count as delivered.
        let outcome =
            context.ct.run_until_cancelled(api.call(handler, request.arguments.unwrap_or_default().into())).await;
        let outcome = outcome.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))?;
        let (mut result, data) = match outcome.map(Outcome::into_answer) {
            Ok(Answer { text, data }) => (CallToolResult::success(vec![ContentBlock::text(text)]), data),
            Err(error) => (CallToolResult::error(vec![ContentBlock::text(error.message.clone())]), to_json(error)),
        };
        result.structured_content = Some(data);
        Ok(result.into())
    }

    async fn get_prompt(
        &self,
        _: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Err(ErrorData::invalid_params("wellread has no prompts, only tools.", None))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Err(ErrorData::resource_not_found("wellread has no resources, only tools.", Some(json!({"uri": request.uri}))))
    }

    /// We send no log messages, but some clients fail their handshake on an error here.
    #[expect(deprecated)]
    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }
}

fn describe(handler: &Handler) -> Tool {
    // Only what differs from MCP's defaults: every word here costs every conversation.
    let annotations = match handler.effect {
        Effect::Reads => Some(ToolAnnotations::new().read_only(true)),
        Effect::Changes => Some(ToolAnnotations::new().destructive(false)),
        Effect::Destroys => None,
    };
    let mut tool = Tool::new(handler.name, handler.about, Arc::clone(handler.schema()));
    tool.annotations = annotations;
    tool
}

pub async fn serve(mut listener: PrivateListener, api: Api) {
    loop {
        let (stream, caller) = listener.accept().await;
        let server = Server { api: api.clone(), caller };
        tokio::spawn(async move {
            match server.serve(LineTransport::new(stream)).await {
                Ok(session) => drop(session.waiting().await),
                Err(error) => tracing::debug!(%error, "a client left before its first request"),
            }
        });
    }
}

/// rmcp's own transport drops a malformed line in silence, which leaves the client waiting.
struct LineTransport {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Arc<Mutex<OwnedWriteHalf>>,
}

impl LineTransport {
    fn new(stream: UnixStream) -> Self {
        let (input, output) = stream.into_split();
        let output = Arc::new(Mutex::new(output));
        let (received, messages) = mpsc::channel(1);
        let refusals = Arc::clone(&output);
        tokio::spawn(async move {
            let mut input = BufReader::new(input);
            while let Some(line) = lines::read_message(&mut input).await {
                let delivered = match line.and_then(typed) {
                    Ok(None) => true,
                    Ok(Some(message)) => received.send(message).await.is_ok(),
                    Err(refusal) => lines::write_message(&mut *refusals.lock().await, &refusal).await.is_ok(),
                };
                if !delivered {
                    break;
                }
            }
        });
        Self { messages, output }
    }
}

/// `None` for what needs no answer and means nothing to us: we never send requests.
fn typed(mut message: Value) -> Result<Option<ClientJsonRpcMessage>, Value> {
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|key, value| key != "params" || !value.is_null());
    }
    let expects_reply = message.get("id").is_some() && message.get("result").or(message.get("error")).is_none();
    let refuse = |code, problem: &str| Err(lines::rpc_error(&message["id"], code, &Error::invalid(problem)));
    match ClientJsonRpcMessage::deserialize(&message) {
        Ok(ClientJsonRpcMessage::Request(request))
            if message["method"] == "tools/call"
                && matches!(request.request, rmcp::model::ClientRequest::CustomRequest(_)) =>
        {
            refuse(lines::INVALID_PARAMS, "tools/call needs params with a tool's `name`, and `arguments` as an object.")
        }
        Ok(request @ ClientJsonRpcMessage::Request(_)) => Ok(Some(request)),
        _ if expects_reply => refuse(lines::INVALID_REQUEST, "That is not a valid JSON-RPC 2.0 request."),
        Ok(notification @ ClientJsonRpcMessage::Notification(_)) => Ok(Some(notification)),
        _ => Ok(None),
    }
}

impl Transport<RoleServer> for LineTransport {
    type Error = std::io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = std::io::Result<()>> + Send + 'static {
        let output = Arc::clone(&self.output);
        async move { lines::write_message(&mut *output.lock().await, &message).await }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
