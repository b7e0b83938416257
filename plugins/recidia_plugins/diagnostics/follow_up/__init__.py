"""When events happen: curves by group, competing events, and features that change during follow-up."""
