//! What a hook answers.

use serde_json::json;

#[derive(Debug, Default)]
pub struct Reply {
    /// Shown to the user, and not to the model.
    pub messages: Vec<String>,
}

impl Reply {
    /// `None` when there is nothing to say, which leaves the client's own permission flow alone.
    pub fn to_json(&self) -> Option<String> {
        (!self.messages.is_empty()).then(|| json!({"systemMessage": self.messages.join("\n")}).to_string())
    }
}
