#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

namespace {

// Connection leads from a user's program to internal/toolkit/inject/socket.go. A message is its
// size as an int64_t, negative for an error, and then its bytes. If cudakit has gone, nothing is
// sent or received, and the program carries on.
class Connection {
 public:
  Connection() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{AF_UNIX};
    name_.copy(address.sun_path + 1, sizeof address.sun_path - 1);  // an abstract name
    const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name_.size();
    int result = 0;
    do {
      result = connect(socket_, reinterpret_cast<const sockaddr*>(&address), size);
    } while (result != 0 && errno == EINTR);
    open_ = result == 0 && is_same_user();
  }
  Connection(const Connection&) = delete;
  ~Connection() {
    if (socket_ >= 0) close(socket_);
  }

  bool send(std::string_view message) { return send(message.size(), message); }
  void send_error(std::string_view text) { send(-static_cast<int64_t>(text.size()), text); }

  bool receive(std::string& message) {
    int64_t size = 0;
    read(&size, sizeof size);
    message.resize(open_ ? size : 0);
    read(message.data(), message.size());
    return open_;
  }

 private:
  // Anyone can take the name once cudakit has ended.
  bool is_same_user() const {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
  }

  bool send(int64_t size, std::string_view bytes) {
    write(&size, sizeof size);
    write(bytes.data(), bytes.size());
    return open_;
  }

  void write(const void* data, size_t size) {
    transfer(size, [&](size_t done) {
      return ::send(socket_, static_cast<const char*>(data) + done, size - done, MSG_NOSIGNAL);
    });
  }

  void read(void* data, size_t size) {
    transfer(size, [&](size_t done) {
      return recv(socket_, static_cast<char*>(data) + done, size - done, 0);
    });
  }

  template <class Step>
  void transfer(size_t size, Step step) {
    for (size_t done = 0; open_ && done < size;) {
      const ssize_t count = step(done);
      if (count > 0) done += count;
      open_ = count > 0 || (count < 0 && errno == EINTR);
    }
  }

  static std::string socket_name() {
    const char* name = getenv("CUDAKIT_SOCKET");
    return name ? name : "";
  }

  static inline const std::string& name_ = *new std::string(socket_name());
  int socket_;
  bool open_ = false;
};

}  // namespace
