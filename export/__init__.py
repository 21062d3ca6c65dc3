"""What leaves: ONNX bundles, tables, FHIR, reports and plots."""
