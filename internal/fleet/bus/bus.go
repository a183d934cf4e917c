// Package bus carries offers over NATS JetStream.
//
// The stream is in memory and may be lost at any time, since a server makes an offer again
// until it is claimed. Each offer has a subject that keeps one message, so that repeats do not pile up.
package bus

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/fleet/wire"
)

const (
	reconnectPause = 500 * time.Millisecond
	pingEvery      = 5 * time.Second
	// pullFor bounds how long a worker takes to notice that its consumer is gone.
	pullFor = 2 * time.Second
	// keepFor drops the offers of a queue that nobody reads.
	keepFor = time.Minute
)

// Bus is a connection that comes back by itself.
type Bus struct {
	conn      *nats.Conn
	jetStream jetstream.JetStream
	stream    string
	lastError atomic.Pointer[error]
}

// Connect does not wait for NATS to answer. trust may be nil. changed is called when the connection comes or goes.
func Connect(settings config.Workers, name string, trust *tls.Config, changed func()) (*Bus, error) {
	b := &Bus{stream: settings.Stream}
	down := func(_ *nats.Conn, err error) {
		if err != nil {
			b.lastError.Store(&err)
		}
		changed()
	}
	up := func(*nats.Conn) { changed() }
	options := []nats.Option{
		nats.Name(name), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectPause), nats.PingInterval(pingEvery), nats.ReconnectBufSize(-1),
		nats.ConnectHandler(up), nats.ReconnectHandler(up), nats.DisconnectErrHandler(down), nats.ReconnectErrHandler(down),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) { down(conn, err) }),
		func(o *nats.Options) error {
			o.TLSConfig = trust // which counts if the URL or the server asks for TLS
			return nil
		},
	}
	if settings.NATSCredentials != "" {
		options = append(options, nats.UserCredentials(settings.NATSCredentials))
	}
	var err error
	if b.conn, err = nats.Connect(settings.NATS, options...); err == nil {
		b.jetStream, err = jetstream.New(b.conn)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w\nCheck nats and nats_credentials under [workers]", err)
	}
	return b, nil
}

// Close ends the connection.
func (b *Bus) Close() { b.conn.Close() }

// Trouble is nil while NATS answers.
func (b *Bus) Trouble() error {
	if b.conn.IsConnected() {
		return nil
	}
	if last := b.lastError.Load(); last != nil {
		return fmt.Errorf("NATS does not answer (%w)", *last)
	}
	return errors.New("NATS does not answer")
}

// Carry sends an offer, and does not wait to hear that it arrived.
func (b *Bus) Carry(offer wire.Offer) {
	text, _ := json.Marshal(offer)                                        // it has nothing that can fail
	_ = b.conn.Publish(b.subject(offer.Queue, string(offer.Token)), text) // Trouble tells
}

func (b *Bus) subject(queue, last string) string { return b.stream + "." + label(queue) + "." + last }

// label makes one part of a subject of any queue's name.
func label(queue string) string {
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' {
			return r
		}
		return -1
	}, queue)
	if plain == queue && len(plain) <= 64 {
		return plain
	}
	return fmt.Sprintf("%.32s=%.8x", plain, sha256.Sum256([]byte(queue)))
}

// Queue is the offers of one queue, which its workers share. It is not for concurrent use.
type Queue struct {
	bus      *Bus
	name     string
	consumer jetstream.Consumer // nil until it is known to exist
}

// Queue makes nothing in NATS yet.
func (b *Bus) Queue(name string) *Queue { return &Queue{bus: b, name: name} }

// Ensure makes the stream and the consumer, unless they are known to exist.
func (q *Queue) Ensure(ctx context.Context) error {
	if err := q.bus.Trouble(); err != nil || q.consumer != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*pullFor)
	defer cancel()
	stream, err := q.bus.jetStream.CreateStream(ctx, jetstream.StreamConfig{
		Name: q.bus.stream, Description: "Tasks that baram offers to its workers", Subjects: []string{q.bus.stream + ".*.*"},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage, MaxMsgsPerSubject: 1, MaxAge: keepFor,
	})
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // an operator may have given it replicas
		stream, err = q.bus.jetStream.Stream(ctx, q.bus.stream)
	}
	if err == nil {
		q.consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: label(q.name), FilterSubject: q.bus.subject(q.name, "*"), AckWait: pullFor, MaxWaiting: 100_000,
		})
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
		return errors.New("NATS has no JetStream; start it with: nats-server --jetstream")
	}
	if err != nil {
		return fmt.Errorf("NATS did not make the stream %s: %w", q.bus.stream, err)
	}
	return nil
}

// Next waits a while for an offer, after [Queue.Ensure]. One that take refuses goes to another worker.
func (q *Queue) Next(ctx context.Context, take func(wire.Offer) bool) {
	ctx, cancel := context.WithTimeout(ctx, pullFor)
	defer cancel()
	message, err := q.consumer.Next(jetstream.FetchContext(ctx))
	if err != nil {
		// An empty queue answers before the deadline. One that is gone may say nothing.
		if !errors.Is(err, nats.ErrTimeout) || ctx.Err() != nil {
			q.consumer = nil
		}
		return
	}
	// Whichever of these is lost, the server offers it again or refuses the second claim.
	var offer wire.Offer
	if json.Unmarshal(message.Data(), &offer) != nil || take(offer) {
		_ = message.Ack()
	} else {
		_ = message.Nak()
	}
}
