"""What a workspace remembers about its sources: their settings, the marked pairs and the key map."""
