//! What a section finds, and how it is printed.

pub struct Row {
    pub what: String,
    pub ratio: f64,
    /// The highest ratio that meets the target, if there is one.
    pub target: Option<f64>,
    /// The measurements behind the ratio.
    pub detail: String,
}

pub fn print(section: &str, rows: &[Row]) {
    println!("\n{section:<36} {:>6}  target", "ratio");
    for Row { what, ratio, target, detail } in rows {
        let target = target.map_or_else(String::new, |target| {
            format!("<= {target:.1} {}", if *ratio <= target { "met" } else { "MISSED" })
        });
        println!("  {what:<34} {ratio:>6.2}  {target:<13}  {detail}");
    }
}
