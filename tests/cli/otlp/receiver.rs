//! Reads what a collector was sent, and fails on anything that the protocol forbids.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{AggregationTemporality, Metric, metric, number_data_point};
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::collector::Received;

#[derive(Debug, PartialEq, Deserialize)]
pub struct Span {
    pub name: String,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub start: u64,
    pub end: u64,
    pub has_failed: bool,
    pub attributes: Value,
}

#[derive(Debug, Deserialize)]
pub struct Point {
    pub name: String,
    pub start: u64,
    pub end: u64,
    /// A sum's value, or a histogram's count.
    pub count: u64,
    pub attributes: Value,
}

pub fn spans(requests: &[Received]) -> Vec<Span> {
    let requests = decoded::<ExportTraceServiceRequest>(requests, "traces");
    let scopes =
        requests.flat_map(|request| request.resource_spans).flat_map(|resource| resource.scope_spans);
    let spans = scopes.inspect(|scope| assert!(!scope.spans.is_empty())).flat_map(|scope| scope.spans);
    spans
        .map(|span| Span {
            name: span.name,
            trace: hex::encode(span.trace_id),
            id: hex::encode(span.span_id),
            parent: hex::encode(span.parent_span_id),
            start: span.start_time_unix_nano,
            end: span.end_time_unix_nano,
            has_failed: span.status.is_some_and(|status| status.code == 2),
            attributes: object(&span.attributes),
        })
        .collect()
}

pub fn points(requests: &[Received]) -> Vec<Point> {
    let requests = decoded::<ExportMetricsServiceRequest>(requests, "metrics");
    let resources = requests.flat_map(|request| request.resource_metrics);
    resources
        .flat_map(|resource| resource.scope_metrics)
        .flat_map(|scope| scope.metrics)
        .flat_map(of)
        .collect()
}

/// The attributes of the first resource.
pub fn resource(requests: &[Received]) -> Value {
    let request = decoded::<ExportTraceServiceRequest>(requests, "traces").next().unwrap();
    object(&request.resource_spans[0].resource.as_ref().unwrap().attributes)
}

/// Each span came once, with sound ids and times, and each trace is a tree with one root.
#[track_caller]
pub fn assert_whole(spans: &[Span]) {
    let ids: BTreeSet<_> = spans.iter().map(|span| (&span.trace, &span.id)).collect();
    assert!(!spans.is_empty());
    assert_eq!(ids.len(), spans.len(), "a span came twice in {spans:#?}");
    for span in spans {
        assert_eq!((span.trace.len(), span.id.len()), (32, 16), "{span:?}");
        assert!([&span.trace, &span.id].iter().all(|id| id.contains(|digit| digit != '0')), "{span:?}");
        assert!(0 < span.start && span.start <= span.end, "{span:?}");
        assert!(span.parent.is_empty() || ids.contains(&(&span.trace, &span.parent)), "no parent: {span:?}");
        let roots = spans.iter().filter(|other| other.trace == span.trace && other.parent.is_empty());
        assert_eq!(roots.count(), 1, "{span:?}");
    }
}

/// The points of each series cover times that follow one another.
#[track_caller]
pub fn assert_in_order(points: &[Point]) {
    let mut ends = BTreeMap::new();
    for point in points {
        let before = ends.insert((&point.name, point.attributes.to_string()), point.end).unwrap_or(1);
        assert!(before <= point.start && point.start < point.end, "{point:?}");
    }
}

/// Over the points of a metric that have all of `attributes`.
pub fn total(points: &[Point], name: &str, attributes: Value) -> u64 {
    let counted = points.iter().filter(|point| point.name == name && has(&point.attributes, &attributes));
    counted.map(|point| point.count).sum()
}

/// A `null` in `wanted` asks that the key be absent.
pub fn has(attributes: &Value, wanted: &Value) -> bool {
    wanted.as_object().unwrap().iter().all(|(key, value)| attributes[key] == *value)
}

fn decoded<M: Message + Default>(requests: &[Received], signal: &str) -> impl Iterator<Item = M> {
    requests.iter().filter(move |request| request.path.contains(signal)).map(|request| {
        assert_eq!(request.headers["content-type"], "application/x-protobuf");
        let mut body = request.body.clone();
        if let Some(encoding) = request.headers.get("content-encoding") {
            assert_eq!(encoding, "gzip");
            body.clear();
            flate2::read::GzDecoder::new(request.body.as_slice()).read_to_end(&mut body).unwrap();
        }
        M::decode(body.as_slice()).unwrap()
    })
}

fn of(metric: Metric) -> Vec<Point> {
    let point = |start, end, count, pairs: &[KeyValue]| Point {
        name: metric.name.clone(),
        start,
        end,
        count,
        attributes: object(pairs),
    };
    let (temporality, points) = match metric.data.as_ref().unwrap() {
        metric::Data::Sum(sum) => {
            assert!(sum.is_monotonic);
            let points = sum.data_points.iter().map(|it| {
                let Some(number_data_point::Value::AsInt(count)) = it.value else { panic!("{it:?}") };
                point(it.start_time_unix_nano, it.time_unix_nano, count as u64, &it.attributes)
            });
            (sum.aggregation_temporality, points.collect())
        }
        metric::Data::Histogram(histogram) => {
            let points = histogram.data_points.iter().map(|it| {
                assert_eq!(it.bucket_counts.len(), it.explicit_bounds.len() + 1);
                assert!(it.explicit_bounds.is_sorted() && it.count == it.bucket_counts.iter().sum::<u64>());
                point(it.start_time_unix_nano, it.time_unix_nano, it.count, &it.attributes)
            });
            (histogram.aggregation_temporality, points.collect())
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(temporality, AggregationTemporality::Delta as i32);
    points
}

fn object(pairs: &[KeyValue]) -> Value {
    let object: Value = pairs.iter().map(|pair| (&pair.key, plain(pair.value.as_ref().unwrap()))).collect();
    assert_eq!(object.as_object().unwrap().len(), pairs.len(), "a key came twice");
    object
}

fn plain(value: &AnyValue) -> Value {
    match value.value.as_ref().unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::BoolValue(flag) => json!(flag),
        any_value::Value::IntValue(number) => json!(number),
        any_value::Value::DoubleValue(number) => json!(number),
        any_value::Value::ArrayValue(array) => array.values.iter().map(plain).collect(),
        other => panic!("{other:?}"),
    }
}
