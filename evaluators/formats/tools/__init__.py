"""Each module here is a `ToolFormat`: it reads the task folders of one tool."""
