"""The Infinite Tree: word classes from dependency trees."""
