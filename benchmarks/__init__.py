"""Speed and quality measurements. Run each as `python -m benchmarks.NAME`."""
