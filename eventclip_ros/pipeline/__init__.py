"""The stages that the nodes and the offline commands share. They read no clock."""
