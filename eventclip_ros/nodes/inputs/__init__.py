"""The subscriptions to cameras."""
