//! An answer as rows and columns.

use serde_json::{Map, Value, json};

pub struct Table {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// Adds a row with the sum of each column of numbers.
    pub fn with_total(mut self) -> Self {
        let sum = |at: usize| {
            let cells = || self.rows.iter().map(|row| &row[at]);
            match cells().map(Value::as_u64).sum::<Option<u64>>() {
                _ if cells().any(Value::is_string) => json!(" "),
                Some(count) => json!(count),
                None => json!(cells().filter_map(Value::as_f64).reduce(|sum, cost| sum + cost)),
            }
        };
        let total = [json!("in all")].into_iter().chain((1..self.columns.len()).map(sum)).collect();
        self.rows.push(total);
        self
    }

    pub fn objects(&self) -> Vec<Map<String, Value>> {
        let object = |row: &Vec<Value>| {
            self.columns.iter().map(|column| column.to_string()).zip(row.iter().cloned()).collect()
        };
        self.rows.iter().map(object).collect()
    }
}
