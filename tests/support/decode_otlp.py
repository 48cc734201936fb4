#!/usr/bin/env python3
"""Decode a gzipped OTLP request with OpenTelemetry's own Python classes.

Usage: decode_otlp.py /v1/traces|/v1/metrics < BODY

Prints a JSON list of spans, or of metric points.
"""

import gzip
import json
import sys

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)


def plain(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [plain(item) for item in value.array_value.values]
    return getattr(value, kind)


def attributes(owner):
    return {pair.key: plain(pair.value) for pair in owner.attributes}


def spans(body):
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            yield {
                "name": span.name,
                "trace": span.trace_id.hex(),
                "id": span.span_id.hex(),
                "parent": span.parent_span_id.hex(),
                "start": span.start_time_unix_nano,
                "end": span.end_time_unix_nano,
                "has_failed": span.status.code == span.status.STATUS_CODE_ERROR,
                "attributes": attributes(span),
            }


def points(body):
    for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
        for metric in (m for scope in resource.scope_metrics for m in scope.metrics):
            kind = metric.WhichOneof("data")
            for point in getattr(metric, kind).data_points:
                yield {
                    "name": metric.name,
                    "start": point.start_time_unix_nano,
                    "end": point.time_unix_nano,
                    "count": point.as_int if kind == "sum" else point.count,
                    "attributes": attributes(point),
                }


if __name__ == "__main__":
    decode = {"/v1/traces": spans, "/v1/metrics": points}[sys.argv[1]]
    json.dump(list(decode(gzip.decompress(sys.stdin.buffer.read()))), sys.stdout)
