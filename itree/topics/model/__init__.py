"""The model of a topic forest that both engines fit: docs/topic-model.md."""
