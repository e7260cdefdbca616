"""The running process: who is acting, its folder, its log, its progress and its memory."""
