//! This small MCP client speaks to the bridge over its standard streams.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

pub struct Client {
    pub process: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    last_id: u64,
}

/// Returns the error code in a tool's result, or the empty string if the tool succeeded.
pub fn code(result: &Value) -> &str {
    result["error"]["code"].as_str().unwrap_or_default()
}

/// Returns whether `whole` has everything in `part`. Lists must have the same length.
pub fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| holds(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len()
                && whole.iter().zip(part).all(|(whole, part)| holds(whole, part))
        }
        _ => whole == part,
    }
}

impl Client {
    /// Starts `command` without a handshake.
    pub fn spawn(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = channel();
        let output = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { input: process.stdin.take(), process, lines, last_id: 0 }
    }

    pub fn start(command: Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize("2025-06-18");
        client
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
        let reply = self.request("initialize", hello);
        self.notify("notifications/initialized", json!({}));
        reply["result"].clone()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request without waiting, and returns its ID.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    pub fn send_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Closes the bridge's input, as a client does when it is done.
    pub fn hang_up(&mut self) {
        self.input = None;
    }

    fn write(&mut self, message: Value) {
        self.write_line(message.to_string().as_bytes());
    }

    pub fn write_line(&mut self, line: &[u8]) {
        self.input.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    /// Returns the next message from the bridge, whichever request it answers.
    pub fn next_message(&mut self) -> Value {
        serde_json::from_str(
            &self.lines.recv_timeout(Duration::from_secs(120)).expect("a reply from the bridge"),
        )
        .unwrap()
    }

    /// Returns the whole response to request `id`, and discards any message before it.
    pub fn response(&mut self, id: u64) -> Value {
        std::iter::repeat_with(|| self.next_message()).find(|message| message["id"] == id).unwrap()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.send_call(tool, arguments);
        self.result(id)
    }

    /// Returns a tool's result or failure, after checking the rules that hold for every reply. A
    /// reply of raw text is returned as `{"text", "next_cursor"}`.
    pub fn result(&mut self, id: u64) -> Value {
        let response = self.response(id);
        let result = &response["result"];
        let text = result["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("no text in {response}"));
        assert!(text.len() < 32_000, "a reply of {} bytes", text.len());
        let Some(structured) = result.get("structuredContent") else {
            let second: Value = result["content"][1]["text"]
                .as_str()
                .map_or(json!({}), |item| item.parse().unwrap());
            return json!({"text": text, "next_cursor": second["next_cursor"]});
        };
        assert_eq!(&text.parse::<Value>().unwrap(), structured);
        assert_eq!(result["isError"] == true, structured["success"] == false, "{response}");
        structured.clone()
    }

    /// Makes a call that must succeed, and returns its result.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments.clone());
        assert_eq!(code(&result), "", "{tool} {arguments} gave {result}");
        result
    }

    /// Makes a call that must fail with the code `expected`, and returns its `error`.
    #[track_caller]
    pub fn fails(&mut self, expected: &str, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments.clone());
        assert_eq!(code(&result), expected, "{tool} {:.300} gave {result}", arguments.to_string());
        result["error"].clone()
    }

    /// Makes a call, follows its cursors, and returns every page.
    #[track_caller]
    pub fn pages(&mut self, tool: &str, mut arguments: Value) -> Vec<Value> {
        let mut pages = vec![self.ok(tool, arguments.clone())];
        while let Some(cursor) = pages[pages.len() - 1]["next_cursor"].as_str() {
            arguments["cursor"] = cursor.into();
            pages.push(self.ok(tool, arguments.clone()));
        }
        pages
    }

    pub fn edit(&mut self, uri: &str, old: &str, new: &str) -> Value {
        self.call("org-edit-body", json!({"resourceUri": uri, "oldBody": old, "newBody": new}))
    }
}

/// Hangs up as a client does, and waits for the bridge to exit.
impl Drop for Client {
    fn drop(&mut self) {
        self.hang_up();
        self.process.wait().unwrap();
    }
}
