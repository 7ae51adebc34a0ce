"""Starts the server. It is a file of its own because multiprocessing imports the main one again."""

if __name__ == "__main__":
    from cudakit_host.server import main

    main()
