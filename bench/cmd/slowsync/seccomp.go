package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// listener is the descriptor on which a seccomp filter reports the calls that it has stopped.
type listener uintptr

// startWatched puts a filter on the caller's thread, and starts the program from it, which so inherits it.
func startWatched(program *exec.Cmd) (listener, error) {
	runtime.LockOSThread()
	const jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // The call's number.
		{Code: jumpIfEqual, K: unix.SYS_FSYNC, Jt: 2},
		{Code: jumpIfEqual, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	// A signal must not start a wait again, and the filter must not bring a slower mode of the CPU with it.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		return 0, fmt.Errorf("seccomp: %w", errno)
	}
	return listener(fd), program.Start()
}

// receive waits for a call to be stopped.
func (l listener) receive() (id uint64, _ error) {
	for {
		var notice struct { // struct seccomp_notif
			id uint64
			_  [72]byte
		}
		if done, err := l.ask(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&notice)); done || err != nil {
			return notice.id, err
		}
	}
}

// release has the kernel carry out a stopped call.
func (l listener) release(id uint64) error {
	answer := struct { // struct seccomp_notif_resp
		id    uint64
		_     [12]byte
		flags uint32
	}{id: id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	_, err := l.ask(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	return err
}

// ask is not done if the stopped thread has gone meanwhile.
func (l listener) ask(request uintptr, argument unsafe.Pointer) (done bool, _ error) {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(argument)); errno {
		case unix.EINTR:
		case 0, unix.ENOENT:
			return errno == 0, nil
		default:
			return false, fmt.Errorf("seccomp's listener: %w", errno)
		}
	}
}

// sleepUntil is exact, where time.Sleep may take a millisecond more.
func sleepUntil(t time.Time) {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(left))), nil) // It fails only if a signal cuts it short.
	}
}
