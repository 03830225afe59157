"""What a call needs of the process: threads, and somewhere to report progress."""
